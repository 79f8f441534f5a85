/** Stores a decision's inputs. That happens after it is carried out, so it can neither delay nor fail a launch. */

import type { Catalog } from '../capacity/catalog.ts';
import type { Context } from '../context.ts';
import { digest, digestOfText } from '../digest.ts';
import type { Proposal } from '../disruption/methods/model.ts';
import type { Survey } from '../disruption/survey.ts';
import { formatTime, SECOND_MS } from '../kubernetes/duration.ts';
import { describeError } from '../ports/runtime.ts';
import { moveSteps, type Step } from './outcome.ts';
import { DECISION_FORMAT, decisionKey, type Question, type StoredDecision, type StoredFile } from './stored.ts';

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
  survey: Survey,
  proposals: readonly Proposal[],
  start: (context: Context, survey: Survey, proposals: readonly Proposal[]) => Promise<unknown>,
): Promise<void> {
  if (proposals.length === 0) return;
  const record = recordOf(context, { kind: 'disrupt', facts: survey.facts }, () => moveSteps(proposals));
  const named = proposals.map((proposal) => ({ ...proposal, decision: record.id }));
  await start(context, survey, named);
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
