/** The stored times since which kube-scheduler has left pods pending beside room. */

import { canonicalJson } from '../base/digest.ts';
import type { Rejections } from '../decide/provisioning/scheduler-rejections.ts';
import type { Tables } from '../ports/tables.ts';
import { encodeItem, readItem } from './items.ts';

const KEY = { pk: 'PLAN', sk: 'DOUBTS' };

export async function readRejections(tables: Tables): Promise<Rejections> {
  return (await readItem<{ doubts: Rejections }>(tables, KEY))?.doubts ?? {};
}

export async function saveRejections(tables: Tables, doubts: Rejections, before: Rejections): Promise<void> {
  if (canonicalJson(doubts) === canonicalJson(before)) return;
  await tables.write([{ table: 'state', kind: 'put', item: encodeItem(KEY, { doubts }) }]);
}
