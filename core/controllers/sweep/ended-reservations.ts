/** An instance outlives its capacity reservation as an ordinary on-demand one, and is billed as one. */

import { LABEL } from '../../apis/kubernetes/names.ts';
import { priceOf } from '../../decide/instance-types/price.ts';
import type { ClusterView } from '../../decide/provisioning/cluster-view.ts';
import { chargeOf } from '../../decide/scheduling/limits.ts';
import type { Claim, ClaimInstance } from '../../model/claim.ts';
import type { Context } from '../../ports/context.ts';
import { editNode } from '../../providers/kube/node-edits.ts';
import { readNode } from '../../providers/kube/reads.ts';
import { loadCatalog } from '../../store/catalog.ts';
import { updateClaim } from '../../store/claims.ts';

const RESERVATION_LABELS: readonly string[] = [
  LABEL.reservationId,
  LABEL.reservationType,
  LABEL.reservationInterruptible,
];

/** The Node goes first and the price last, as what the claim still says is the cue for each step. */
export async function leaveReservation(
  context: Context,
  claim: Claim,
  instance: ClaimInstance,
  view?: ClusterView,
): Promise<void> {
  const onDemand = { [LABEL.capacityType]: 'on-demand' };
  const node = claim.nodeName === undefined ? undefined : await readNode(context.kube, claim.nodeName, instance.id);
  if (node) await editNode(context.kube, node, { labels: onDemand, removeLabels: RESERVATION_LABELS });
  const ordinary: ClaimInstance = {
    ...instance,
    capacityType: 'on-demand',
    reservationId: undefined,
    price: undefined,
  };
  await updateClaim(context, claim.name, ({ labels }) => {
    const kept = Object.entries(labels).filter(([key]) => !RESERVATION_LABELS.includes(key));
    return { set: { labels: { ...Object.fromEntries(kept), ...onDemand }, instance: ordinary } };
  });
  await chargeOnDemand(context, claim, ordinary, view);
}

/** Gives an on-demand instance its price, in limits and metrics, if that is known. This may take its pool past a limit. */
export async function chargeOnDemand(
  context: Context,
  claim: Claim,
  instance: ClaimInstance,
  view?: ClusterView,
): Promise<void> {
  const price = await onDemandPrice(context, claim, instance, view);
  if (price === undefined) return;
  await updateClaim(context, claim.name, () => ({
    set: { instance: { ...instance, price }, charge: chargeOf([instance], price) },
  }));
}

/** The pool's price has overlays applied. The catalog's serves for a pool that is gone, or no longer has the offering. */
async function onDemandPrice(
  context: Context,
  { nodePool }: Claim,
  { instanceType, zone }: ClaimInstance,
  view?: ClusterView,
): Promise<number | undefined> {
  const pool = view?.pools.find(({ manifest }) => manifest.metadata.name === nodePool);
  const purchase = { instanceType, zone, capacityType: 'on-demand' };
  const price =
    priceOf(purchase, { instanceTypes: pool?.instanceTypes }) ??
    priceOf(purchase, { catalog: await loadCatalog(context), anyZone: true });
  return price?.perHour;
}
