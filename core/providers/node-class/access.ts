/** Finds what a node needs in order to join: the cluster's endpoint, certificate authority, version and DNS address. */

import * as z from 'zod';
import { describeError } from '../../base/errors.ts';
import type { ClusterAccess } from '../../model/resolved-class.ts';
import type { Context } from '../../ports/context.ts';
import type { StoredClass } from '../../store/classes.ts';
import { isDue } from './schedule.ts';

export interface KnownAccess {
  readonly access: ClusterAccess;
  /** Unset while some of it is still to be read. */
  readonly readAt?: number;
}

const KUBE_DNS = { kind: 'Service', namespace: 'kube-system', name: 'kube-dns' } as const;
const serviceWithAddress = z.object({ spec: z.object({ clusterIP: z.union([z.ipv4(), z.ipv6()]) }) });

/** It is the same for every class, so the latest that any holds will do. Throws only if none was ever read. */
export async function resolveAccess(context: Context, stored: Iterable<StoredClass>): Promise<KnownAccess> {
  const { account, settings, clock, log } = context;
  const [latest] = [...stored].sort((a, b) => (b.readAt.access ?? 0) - (a.readAt.access ?? 0));
  const held = latest && { access: latest.resolved.access, readAt: latest.readAt.access };
  if (held && !isDue(latest.readAt, 'access', clock.now())) return held;
  try {
    const [cluster, dns] = await Promise.all([account.describeCluster(settings.clusterName), readDns(context)]);
    const access = {
      ...cluster,
      name: settings.clusterName,
      endpoint: settings.clusterEndpoint ?? cluster.endpoint,
      certificateAuthority: settings.clusterCaBundle ?? cluster.certificateAuthority,
      dnsAddress: dns ? dns.address : held?.access.dnsAddress,
    };
    return { access, readAt: dns && clock.now() };
  } catch (error) {
    if (!held) throw error;
    log.warn('could not describe the cluster, so keeping what was last read', { error: describeError(error) });
    return held;
  }
}

/** Undefined if it could not be read. A node can do without it, by working the address out from the service CIDR. */
async function readDns({ kube, log }: Context): Promise<{ address?: string } | undefined> {
  try {
    return { address: serviceWithAddress.safeParse(await kube.get(KUBE_DNS)).data?.spec.clusterIP };
  } catch (error) {
    log.warn('could not read Service kube-system/kube-dns', { error: describeError(error) });
    return undefined;
  }
}
