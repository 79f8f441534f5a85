/** The changes that are no moves: marks on claims, node repair, and the scaling of static pools. */

import pMap from 'p-map';
import type { Context } from '../context.ts';
import { scalingSteps } from '../decisions/outcome.ts';
import { recordOf } from '../decisions/record.ts';
import { deletionChange, requestDeletion } from '../lifecycle/deletion.ts';
import { readNode } from '../live/reads.ts';
import { commitClaims } from '../provisioning/commit.ts';
import { WAKE_PROVISION } from '../provisioning/wakes.ts';
import { saveClaim, wakeClaim } from '../state/claims.ts';
import { decideMarks } from './marks.ts';
import { ailmentOf, decideRepairs } from './methods/repair.ts';
import { decideScaling } from './methods/static-pools.ts';
import { drainMarks } from './moves/drains.ts';
import type { Survey } from './survey.ts';

const CONCURRENCY = 10;

/** Gives true if the survey is out of date afterwards. */
export type Chore = (context: Context, survey: Survey) => Promise<boolean>;

export const markClaims: Chore = async (context, survey) => {
  const changes = [...decideMarks(survey), ...drainMarks(survey)];
  const saved = await pMap(changes, (change) => saveClaim(context, change), { concurrency: CONCURRENCY });
  await context.queues.send(saved.flatMap((claim) => (claim ? [wakeClaim(claim.name)] : [])));
  return changes.length > 0;
};

export const repairNodes: Chore = async (context, survey) => {
  const due = decideRepairs(survey).filter(({ dueAt, brake }) => dueAt <= survey.now && !brake);
  let changed = false;
  for (const { claim, node } of due) {
    const live = await readNode(context.kube, node.name, node.instanceId ?? '');
    const ailment = live && ailmentOf(live);
    if (!ailment || ailment.dueAt > survey.now) continue;
    const request = { reason: 'Unhealthy', message: ailment.message, immediate: true };
    if (await requestDeletion(context, claim.name, request)) changed = true;
  }
  return changed;
};

/** Both ways go through the epoch, so two handlers never both make up the same difference. */
export const scaleStaticPools: Chore = async (context, survey) => {
  const { facts, view, now } = survey;
  const scaling = decideScaling(survey).find(({ add, remove }) => add.length + remove.length > 0);
  if (!scaling) return false;
  const { add, remove, message } = scaling;
  const cause = { reason: 'Replicas', message };
  const { id: decision, store } = recordOf(context, { kind: 'scale', facts }, () => scalingSteps(scaling));
  const changes = remove.map((claim) => {
    const { set, audit } = deletionChange(claim, cause, now) ?? {};
    return { claim, set, audit: audit && { ...audit, detail: { decision } } };
  });
  const commit = await commitClaims(
    context,
    facts,
    view,
    add.map((node) => ({ node, cause, decision })),
    () => ({ changes }),
  );
  if (commit && remove.length > 0)
    await context.queues.send([WAKE_PROVISION, ...remove.map(({ name }) => wakeClaim(name))]);
  if (commit) await store();
  return true;
};
