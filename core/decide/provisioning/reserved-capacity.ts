import type { Claim } from '../../model/claim.ts';
import type { Resolution, ResolvedClass } from '../../model/resolved-class.ts';

/** The class's resolution, less the reservation slots that claims have taken since EC2 counted them. */
export function withSlotsTaken({ resolution, resolvedAt }: ResolvedClass, claims: readonly Claim[]): Resolution {
  if (resolution.reservations.length === 0) return resolution;
  const taken = claims.map(({ instance, launch, deletion }) => {
    if (instance) return instance.launchedAt >= resolvedAt ? instance.reservationId : undefined;
    return deletion ? undefined : launch?.reservationId;
  });
  const reservations = resolution.reservations.map((reservation) => ({
    ...reservation,
    freeCount: Math.max(0, reservation.freeCount - taken.filter((id) => id === reservation.id).length),
  }));
  return { ...resolution, reservations };
}
