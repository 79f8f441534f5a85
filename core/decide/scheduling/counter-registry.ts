/** Creates each counter of a plan once, and starts it from the pods that are already on nodes. */

import type { Taint } from '../../apis/kubernetes/objects.ts';
import { groupBy } from '../../base/collections.ts';
import { memo, once } from '../../base/memo.ts';
import type { Cluster, Pod } from '../../model/cluster/model.ts';
import { podId } from '../../model/cluster/pods.ts';
import { indexOf, PodLikeIndex } from './cluster-index.ts';
import { countIn, type DomainCounter } from './domain-counters.ts';
import type { HostCounter, Increment } from './host-counters.ts';
import type { Host, Hosts } from './hosts.ts';
import type { OfferIndex } from './offer-sets.ts';
import type { PodClass } from './pod-classes.ts';
import type { PodSelector } from './pod-selectors.ts';
import type { LabelReader } from './requirements.ts';

/** The nodes that a spread takes into account. */
export interface NodeFilter {
  readonly id: string;
  readonly passes: (read: LabelReader, taints: readonly Taint[]) => boolean;
}

/** The counters that a class's pods add to. The lists are complete only once the rules of every class are built. */
interface ClassCounters {
  readonly increments: Increment[];
  readonly countedIn: DomainCounter[];
}

export class CounterRegistry {
  readonly #cluster: Cluster;
  readonly #hosts: readonly Host[];
  readonly #offerIndex: OfferIndex;
  readonly #classes: PodLikeIndex<PodClass>;
  readonly #hostOf: Hosts['hostOf'];
  /** By node name, the bound pods that this plan places anew, and so does not count where they are. */
  readonly #moving: () => ReadonlyMap<string | undefined, ReadonlySet<string>>;
  readonly #onHosts = new Map<string, HostCounter>();
  readonly #inDomains = new Map<string, DomainCounter>();
  readonly #hostDomains = new Map<string, { byHost: (string | undefined)[]; all: Set<string | undefined> }>();
  readonly #classCounters = new Map<PodClass, ClassCounters>();

  constructor(cluster: Cluster, { hosts, hostOf }: Hosts, offerIndex: OfferIndex, classes: readonly PodClass[]) {
    this.#cluster = cluster;
    this.#hosts = hosts;
    this.#offerIndex = offerIndex;
    this.#classes = new PodLikeIndex(classes);
    this.#hostOf = hostOf;
    this.#moving = once(() => {
      const bound = classes.flatMap(({ pods }) => pods.filter((pod) => pod.nodeName));
      const byNode = [...groupBy(bound, (pod) => pod.nodeName)];
      return new Map(byNode.map(([nodeName, pods]) => [nodeName, new Set(pods.map(podId))]));
    });
  }

  countersOf(podClass: PodClass): ClassCounters {
    return memo(this.#classCounters, podClass, () => ({ increments: [], countedIn: [] }));
  }

  classesSelectedBy(selector: PodSelector): readonly PodClass[] {
    return this.#classes.selectedBy(selector);
  }

  /** The host of each of these bound pods that stays where it is. */
  hostsOf(pods: readonly Pod[]): Host[] {
    return pods
      .filter((pod) => !this.#moving().get(pod.nodeName)?.has(podId(pod)))
      .map((pod) => this.#hostOf(pod.nodeName))
      .filter((host) => host !== undefined);
  }

  /** A counter that starts at zero and has no pod selector, as for volumes. */
  named(name: string): HostCounter {
    return memo(this.#onHosts, name, () => ({ id: this.#onHosts.size, total: 0 }));
  }

  onHosts(selector: PodSelector): HostCounter {
    const known = this.#onHosts.get(selector.id);
    if (known) return known;
    const counter = this.named(selector.id);
    for (const host of this.#hostsHolding(selector)) {
      host.hostCounts.increment(counter, 1);
      counter.total++;
    }
    for (const member of this.classesSelectedBy(selector))
      this.countersOf(member).increments.push({ counter, weight: 1 });
    return counter;
  }

  /** For a spread, give its `filter`: the counter then has an entry for every domain with an eligible node or offer. */
  inDomains(selector: PodSelector, topologyKey: string, filter?: NodeFilter): DomainCounter {
    const name = `${topologyKey} ${filter?.id}`;
    return memo(this.#inDomains, name + selector.id, () => {
      const domainOn = (read: LabelReader, taints: readonly Taint[]) =>
        !filter || filter.passes(read, taints) ? read(topologyKey) : undefined;
      const split = this.#offerIndex.split(name, ({ read, template }) => domainOn(read, template.taints));
      const { byHost, all } = memo(this.#hostDomains, name, () => {
        const domains = this.#hosts.map(({ read, taints }) => domainOn(read, taints));
        return { byHost: domains, all: new Set([...split.setByDomain.keys(), ...domains]) };
      });
      const domainOf = (host: Host) => byHost[host.position];
      const counter: DomainCounter = { topologyKey, split, domainOf, counts: new Map(), forbidden: new Set() };
      for (const domain of filter ? all : []) {
        if (domain !== undefined) counter.counts.set(domain, 0);
      }
      for (const host of this.#hostsHolding(selector)) countIn(counter, domainOf(host));
      for (const member of this.classesSelectedBy(selector)) this.countersOf(member).countedIn.push(counter);
      return counter;
    });
  }

  /** Lists a host once for each selected pod that it has, or that a DaemonSet is about to give it. */
  #hostsHolding(selector: PodSelector): Host[] {
    const awaiting = this.#cluster.daemonSets
      .filter(selector.selects)
      .flatMap((daemonSet) => this.#hosts.filter(({ awaited }) => awaited.includes(daemonSet)));
    return [...this.hostsOf(indexOf(this.#cluster).boundSelectedBy(selector)), ...awaiting];
  }
}
