import type { Filter } from '@aws-sdk/client-ec2';
import type { Tags } from '../../core/model/ec2.ts';

/** A filter for each tag, and for each named field that has a value. All must match, and `*` in a value is a wildcard. */
export function filtersOf(
  tags: Tags = {},
  fields: Readonly<Record<string, string | readonly string[] | undefined>> = {},
): Filter[] {
  const ofTags = Object.entries(tags).map(([key, value]) => ({ Name: `tag:${key}`, Values: [value] }));
  const ofFields = Object.entries(fields).flatMap(([Name, value]) =>
    value === undefined ? [] : { Name, Values: [value].flat() },
  );
  return [...ofTags, ...ofFields];
}
