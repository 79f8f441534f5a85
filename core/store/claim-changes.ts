/**
 * The log of changes to sharded claims, from which a warm function learns what to read again.
 *
 * A transaction enters itself in one of many lanes, so that writers seldom meet. Each lane is a chain: its head is the
 * last change, and a ring holds those before. So a reader can prove that it has missed none, without trusting a clock.
 */

import pMap from 'p-map';
import * as z from 'zod';
import { NAME_ALPHABET, randomText } from '../base/random-text.ts';
import type { Context } from '../ports/context.ts';
import type { Item, Key, Tables, Write } from '../ports/tables.ts';
import { MalformedError } from './format.ts';
import { ItemKind, readPartition } from './items.ts';
import { number, object, text } from './schemas.ts';

/** Each partition of heads takes 500 transactions a second. */
const HEAD_PARTITIONS = 4;
const LANES = 128;
const RING_SIZE = 32;
/** Past this the caller is told of a conflict, and starts again from a new read. */
const MAX_LANE_TRIES = 12;
const ID_LENGTH = 10;
const CONCURRENCY = 25;

/** By name, each claim's revision after the change, or 0 if it was removed. */
export type Revisions = Readonly<Record<string, number>>;

export interface Change {
  /** Counts the lane's changes. */
  readonly revision: number;
  readonly id: string;
  /** The `id` before it, or empty. */
  readonly previous: string;
  readonly claims: Revisions;
}

/** By lane. */
export type Heads = ReadonlyMap<number, Change>;

const CHANGE = new ItemKind({
  name: 'claim change',
  format: 1,
  schema: object<Change>({ revision: number, id: text, previous: text, claims: z.record(text, number) }),
});

const START: Change = { revision: 0, id: '', previous: '', claims: {} };

const headKey = (lane: number): Key => ({ pk: `CHANGES#${lane % HEAD_PARTITIONS}`, sk: String(lane) });
const ringKey = (lane: number, revision: number): Key => ({ pk: `LANE#${lane}`, sk: String(revision % RING_SIZE) });

/** One transaction of the writes and of their entry in the log. */
export async function writeLogged(
  context: Pick<Context, 'tables' | 'log' | 'random'>,
  writes: readonly Write[],
  claims: Revisions,
): Promise<'written' | 'conflict'> {
  const { tables, random } = context;
  for (let tries = 0; tries < MAX_LANE_TRIES; tries++) {
    const lane = Math.floor(random() * LANES);
    const head = await CHANGE.getOrBlank(context, headKey(lane), START);
    const id = randomText(random, NAME_ALPHABET, ID_LENGTH);
    const entry = [
      CHANGE.put(headKey(lane), { revision: head.revision + 1, id, previous: head.id, claims }, head.revision),
      ...(head.revision > 0 ? [CHANGE.put(ringKey(lane, head.revision), head)] : []),
    ];
    if ((await tables.write([...writes, ...entry])) === 'written') return 'written';
    // If nobody else has used the lane, one of the caller's own conditions failed.
    if ((await CHANGE.getOrBlank(context, headKey(lane), START)).revision === head.revision) break;
  }
  return 'conflict';
}

export async function readHeads(tables: Tables): Promise<Heads> {
  const partitions = Array.from({ length: HEAD_PARTITIONS }, (_, lane) => readPartition(tables, headKey(lane).pk));
  const heads = new Map<number, Change>();
  for (const item of (await Promise.all(partitions)).flat()) {
    const head = changeIn(item);
    if (head) heads.set(Number(item.sk), head);
  }
  return heads;
}

/**
 * Every change after `from`, up to `to`. Undefined if there are more than `limit`, or if the log cannot show them all:
 * a ring has gone round, or the table is another.
 */
export async function readChanges(
  tables: Tables,
  from: Heads,
  to: Heads,
  limit: number,
): Promise<Change[] | undefined> {
  const lanes = [...new Set([...from.keys(), ...to.keys()])]
    .map((lane) => ({ lane, known: from.get(lane) ?? START, head: to.get(lane) ?? START }))
    .filter(({ known, head }) => known.id !== head.id || known.revision !== head.revision)
    .map((each) => ({ ...each, count: each.head.revision - each.known.revision }));
  if (lanes.some(({ count }) => count < 1 || count > RING_SIZE)) return undefined;
  if (lanes.reduce((sum, { count }) => sum + count, 0) > limit) return undefined;

  const readLane = async ({ lane, known, head }: (typeof lanes)[number]): Promise<Change[] | undefined> => {
    const chain = [head];
    let { previous } = head;
    for (let revision = head.revision - 1; revision > known.revision; revision--) {
      const change = changeIn(await tables.get('state', ringKey(lane, revision)));
      if (change?.id !== previous || change.revision !== revision) return undefined;
      chain.push(change);
      previous = change.previous;
    }
    return previous === known.id ? chain : undefined;
  };
  const chains = await pMap(lanes, readLane, { concurrency: CONCURRENCY });
  return chains.every((chain) => chain !== undefined) ? chains.flat() : undefined;
}

/** A damaged entry only breaks its chain, which makes the reader read every claim. */
function changeIn(item: Item | undefined): Change | undefined {
  try {
    return item && CHANGE.decode(item);
  } catch (error) {
    if (error instanceof MalformedError) return undefined;
    throw error;
  }
}
