import { expect, test } from 'vitest';
import { toAttributes, toItem } from '../../../infra/aws/table-requests.ts';

test.each([
  ['a label named constructor', { labels: { constructor: 'team-a' } }],
  ['a number past 2^53', { memory: 2 ** 60 }],
  ['what JSON drops or nulls', { never: Number.POSITIVE_INFINITY, unset: undefined, list: [undefined] }],
])('%s is stored as its JSON would be', (_, fields) => {
  expect(JSON.stringify(toItem(toAttributes(fields)))).toBe(JSON.stringify(fields));
});
