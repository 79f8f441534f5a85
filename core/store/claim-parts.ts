/** The bulky parts of a claim, kept apart from it and only while it starts, so that reading every claim stays cheap. */

import type { PartName, Parts } from '../model/claim-parts.ts';
import type { Key, Tables, Write } from '../ports/tables.ts';
import { encodeItem, readItem } from './items.ts';

const keyOf = (claimName: string, part: PartName): Key => ({ pk: `CLAIM#${claimName}`, sk: part });

export async function readPart<P extends PartName>(
  tables: Tables,
  claimName: string,
  part: P,
): Promise<Parts[P] | undefined> {
  const item = await readItem<{ json: string }>(tables, keyOf(claimName, part));
  return item && JSON.parse(item.json);
}

/** As text: nothing queries inside a part, and thousands of nested attributes are slow to convert. */
export function putPart<P extends PartName>(claimName: string, part: P, value: Parts[P]): Write {
  return { table: 'state', kind: 'put', item: encodeItem(keyOf(claimName, part), { json: JSON.stringify(value) }) };
}

export function deleteParts(claimName: string, parts: readonly PartName[]): Write[] {
  return parts.map((part) => ({ table: 'state', kind: 'delete', key: keyOf(claimName, part) }));
}
