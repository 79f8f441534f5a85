/** Puts a stored decision's inputs together again, and only if they are the bytes that it read. */

import { decodeSnapshot } from '../cluster/snapshot.ts';
import { digestOfText } from '../digest.ts';
import type { Bucket } from '../ports/runtime.ts';
import { defaultsFor } from '../settings.ts';
import { NOTHING_REMEMBERED } from '../state/memory.ts';
import type { Step } from './outcome.ts';
import { DECISION_FORMAT, decisionKey, type Question, type StoredDecision, type StoredFile } from './stored.ts';

export interface LoadedDecision {
  readonly question: Question;
  /** What it came to at the time. */
  readonly steps: readonly Step[];
}

/** Undefined if the bucket has no such decision. Throws if it names a file that is gone or has changed. */
export async function loadDecision(bucket: Bucket, id: string): Promise<LoadedDecision | undefined> {
  const text = await bucket.get(decisionKey(id));
  if (text === undefined) return undefined;
  const { format, snapshot, catalog, usage, classes, facts, steps, ...rest }: StoredDecision = JSON.parse(text);
  if (format !== DECISION_FORMAT) throw new Error(`decision ${id} has format ${format}: use the release that wrote it`);
  const [snapshotText, catalogText] = await Promise.all([
    readUnchanged(bucket, snapshot, 'snapshotRetentionDays'),
    readUnchanged(bucket, catalog, 'decisionRetentionDays'),
  ]);
  const whole = {
    ...facts,
    // A decision holds the settings and the kinds of memory that its release had.
    settings: { ...defaultsFor(facts.settings), ...facts.settings },
    memory: { ...NOTHING_REMEMBERED, ...facts.memory },
    snapshot: { ...snapshot, cluster: decodeSnapshot(snapshotText).cluster },
    catalog: JSON.parse(catalogText),
    usage: new Map(usage),
    classes: new Map(classes),
  };
  // Only tenon writes these files, so their format number stands in for a schema.
  return { question: { ...rest, facts: whole } as Question, steps };
}

async function readUnchanged(bucket: Bucket, { key, digest }: StoredFile, retention: string): Promise<string> {
  const text = await bucket.get(key);
  if (text === undefined) {
    throw new Error(`the decision read ${key}, which the bucket no longer has. ${retention} says how long it is kept`);
  }
  if (digestOfText(text) !== digest) throw new Error(`${key} has changed since the decision read it`);
  return text;
}
