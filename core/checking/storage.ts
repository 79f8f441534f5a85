import type { Cluster, Pod, StorageClass, Volume, VolumeClaim } from '../cluster/model.ts';
import { podId } from '../cluster/pods.ts';
import type { Host } from './hosts.ts';
import { matchesSomeTerm } from './node-rules.ts';

/** Where a pod's volumes can be attached, and how many a node takes. */
export class Storage {
  readonly #claims: ReadonlyMap<string, VolumeClaim>;
  readonly #volumes: ReadonlyMap<string, Volume>;
  readonly #classes: ReadonlyMap<string, StorageClass>;
  readonly #limits: ReadonlyMap<string, Readonly<Record<string, number>>>;

  constructor({ volumeClaims, volumes, storageClasses, attachLimits }: Cluster) {
    this.#claims = new Map(volumeClaims.map((claim) => [`${claim.namespace}/${claim.name}`, claim]));
    this.#volumes = new Map(volumes.map((volume) => [volume.name, volume]));
    this.#classes = new Map(storageClasses.map((storageClass) => [storageClass.name, storageClass]));
    this.#limits = new Map(attachLimits.map(({ name, byDriver }) => [name, byDriver]));
  }

  *check(host: Host): Generator<string> {
    for (const pod of host.unbound) {
      for (const claim of claimsOf(pod)) {
        const terms = this.#backing(claim)?.nodeTerms;
        if (!terms) yield `${podId(pod)} cannot start, because claim ${claim} is not usable`;
        const wrong = terms?.length && host.machines.find((machine) => !matchesSomeTerm(terms, machine));
        if (wrong) yield `${podId(pod)} cannot reach claim ${claim} from ${host.name}${wrong.description}`;
      }
    }
    yield* this.#checkAttachLimits(host);
  }

  /** The claim's volume or, until it has one, the class that will make it wherever the pod lands. */
  #backing(id: string): Volume | StorageClass | undefined {
    const claim = this.#claims.get(id);
    if (!claim || claim.deleting || claim.lost) return undefined;
    if (claim.volumeName) return claim.bindCompleted ? this.#volumes.get(claim.volumeName) : undefined;
    const storageClass = this.#classes.get(claim.storageClassName ?? '');
    return storageClass?.waitsForConsumer ? storageClass : undefined;
  }

  *#checkAttachLimits({ name, residents, unbound }: Host): Generator<string> {
    for (const [driver, limit] of Object.entries(this.#limits.get(name) ?? {})) {
      const attached = (pods: readonly Pod[]): number =>
        new Set(pods.flatMap(claimsOf).filter((claim) => this.#backing(claim)?.driver === driver)).size;
      const after = attached([...residents, ...unbound]);
      if (after > limit && after > attached(residents))
        yield `${name} would have ${after} volumes of ${driver}, and takes ${limit}`;
    }
  }
}

function claimsOf({ namespace, volumeClaims }: Pod): string[] {
  return volumeClaims.map((claim) => `${namespace}/${claim}`);
}
