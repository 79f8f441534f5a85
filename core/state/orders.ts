/** The bulky parts of a claim, kept apart from it and only while it starts, so that reading every claim stays cheap. */

import type { NodeOverlay } from '../manifests/node-overlay.ts';
import type { NodePool } from '../manifests/node-pool.ts';
import type { FleetRequest } from '../ports/fleet.ts';
import type { Key, Tables, Write } from '../ports/tables.ts';
import type { LaunchOption } from '../scheduling/model.ts';
import { encodeItem, readItem } from './items.ts';

export interface PodRef {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
}

export interface Parts {
  /** What the planner allows the launch to choose from. */
  readonly ORDER: {
    readonly options: readonly LaunchOption[];
    readonly minValuesRelaxed: boolean;
    readonly pool: NodePool;
    readonly overlays: readonly NodeOverlay[];
  };
  /** The exact request, so that it can be sent again under its client token. */
  readonly REQUEST: FleetRequest;
  /** Whom the node is to be reserved for. */
  readonly STEERING: {
    readonly pods: readonly PodRef[];
    /** DaemonSets, as `namespace/name`, whose pods can bind while the taint is there. */
    readonly tolerantDaemonSets: readonly string[];
    /** Whether any other DaemonSet is to run on the node, and so must start before the taint is put on. */
    readonly hasLateDaemonSets: boolean;
    readonly clusterHadReadyNode: boolean;
  };
}

export type PartName = keyof Parts;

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
