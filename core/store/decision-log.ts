/** Stores a decision's inputs, after it is carried out so that this cannot delay a launch, and reads them again. */

import type { Resources } from '../apis/kubernetes/resources.ts';
import { digest, digestOfText } from '../base/digest.ts';
import { describeError } from '../base/errors.ts';
import { formatTime, SECOND_MS } from '../base/time.ts';
import type { DisruptionView } from '../decide/disruption/disruption-view.ts';
import type { Proposal } from '../decide/disruption/method.ts';
import { moveSteps, type Step } from '../decide/disruption-methods/steps.ts';
import type { Rejections } from '../decide/provisioning/scheduler-rejections.ts';
import type { Catalog } from '../model/catalog.ts';
import type { DisruptionFacts, Facts } from '../model/facts.ts';
import { NOTHING_REMEMBERED } from '../model/memory.ts';
import type { ResolvedClass } from '../model/resolved-class.ts';
import { defaultsFor } from '../model/settings.ts';
import type { Context } from '../ports/context.ts';
import type { Bucket } from '../ports/runtime.ts';
import { decodeSnapshot } from './snapshot.ts';

/** The handler has other work waiting. Past this it moves on, and the decision may be lost. */
const MAX_WAIT_MS = 3 * SECOND_MS;
const ID_DIGEST_LENGTH = 8;

export interface DecisionRecord {
  /** For the audit records of what the decision does. */
  readonly id: string;
  /** Never throws. */
  store(): Promise<void>;
}

const storedCatalogs = new WeakMap<Context, { readonly catalog: Catalog; readonly day: string; file: StoredFile }>();

export function recordOf(context: Context, question: Question, stepsOf: () => readonly Step[]): DecisionRecord {
  const { now, snapshot, epoch, claims } = question.facts;
  const mark = digest([now, snapshot.key, epoch.revision, claims.map(({ revision }) => revision)]);
  const id = `${formatTime(now).replace(/[-:]/g, '')}-${question.kind}-${mark.slice(0, ID_DIGEST_LENGTH)}`;
  const store = async (): Promise<void> => {
    const done = new AbortController();
    const failure = await Promise.race([
      write(context, id, question, stepsOf).catch(describeError),
      context.clock.sleep(MAX_WAIT_MS, done.signal).then(() => `no reply within ${MAX_WAIT_MS} ms`),
    ]);
    done.abort();
    if (failure) context.log.warn('failed storing a decision', { decision: id, error: failure });
  };
  return { id, store };
}

/** Starts moves under the name of their decision, and then stores it. */
export async function startRecorded(
  context: Context,
  disruptionView: DisruptionView,
  proposals: readonly Proposal[],
  start: (context: Context, disruptionView: DisruptionView, proposals: readonly Proposal[]) => Promise<unknown>,
): Promise<void> {
  if (proposals.length === 0) return;
  const record = recordOf(context, { kind: 'disrupt', facts: disruptionView.facts }, () => moveSteps(proposals));
  const named = proposals.map((proposal) => ({ ...proposal, decision: record.id }));
  await start(context, disruptionView, named);
  await record.store();
}

async function write(context: Context, id: string, question: Question, stepsOf: () => readonly Step[]): Promise<void> {
  const { snapshot, catalog, usage, classes, ...facts } = question.facts;
  const decision: StoredDecision = {
    ...question,
    format: DECISION_FORMAT,
    snapshot: { key: snapshot.key, digest: snapshot.digest, currentAt: snapshot.currentAt },
    catalog: await storeCatalog(context, catalog, formatTime(facts.now).slice(0, 10)),
    usage: [...usage],
    classes: [...classes],
    facts,
    steps: stepsOf(),
  };
  await context.bucket.put(decisionKey(id), [JSON.stringify(decision)]);
}

/**
 * The current catalog's file is overwritten at each refresh, so decisions share a copy that is named by its digest.
 * It is copied again each day, or the bucket would expire it before the later decisions that name it.
 */
async function storeCatalog(context: Context, catalog: Catalog, day: string): Promise<StoredFile> {
  const stored = storedCatalogs.get(context);
  if (stored?.catalog === catalog && stored.day === day) return stored.file;
  const text = JSON.stringify(catalog);
  const textDigest = digestOfText(text);
  const file = { key: `decisions/catalogs/${day}-${textDigest}.json`, digest: textDigest };
  await context.bucket.put(file.key, [text]);
  storedCatalogs.set(context, { catalog, day, file });
  return file;
}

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

export const DECISION_FORMAT = 1;
export const DECISION_ID = /^\d{8}T\d{6}Z-[a-z]+-[0-9a-f]+$/;

/** All that each kind of decision reads. */
export type Question =
  | { readonly kind: 'provision'; readonly facts: Facts; readonly doubts: Rejections }
  | { readonly kind: 'disrupt' | 'scale'; readonly facts: DisruptionFacts };

export interface StoredFile {
  readonly key: string;
  readonly digest?: string;
}

export interface StoredDecision {
  readonly format: typeof DECISION_FORMAT;
  readonly kind: Question['kind'];
  readonly snapshot: StoredFile & { readonly currentAt: number };
  readonly catalog: StoredFile;
  readonly usage: readonly (readonly [string, Resources])[];
  readonly classes: readonly (readonly [string, ResolvedClass])[];
  /** The rest of the facts, which are plain JSON. */
  readonly facts: Omit<Question['facts'], 'snapshot' | 'catalog' | 'usage' | 'classes'>;
  readonly doubts?: Rejections;
  readonly steps: readonly Step[];
}

export function decisionKey(id: string): string {
  return `decisions/${id}.json`;
}
