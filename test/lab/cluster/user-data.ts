/** Reads kubelet settings from user data, as a node's bootstrap would. It shares no code with what writes them. */

import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import type { Labels, Taint } from '../../../core/apis/kubernetes/objects.ts';

export interface KubeletSettings {
  readonly clusterEndpoint?: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly maxPods: number;
  readonly kubeReserved?: Labels;
  readonly systemReserved?: Labels;
}

const KUBELET_DEFAULT_MAX_PODS = 110;

export function readUserData(text: string): KubeletSettings {
  if (text.includes('application/node.eks.aws')) return fromNodeConfig(text);
  return text.includes('[settings.kubernetes') ? fromBottlerocket(text) : fromFlags(text);
}

function fromNodeConfig(text: string): KubeletSettings {
  const boundary = /boundary="?([^"\n]+)/.exec(text)?.[1];
  const parts = text
    .split(`\n--${boundary}`)
    .filter((part) => /^content-type: application\/node\.eks\.aws/im.test(part));
  const specs = parts.map((part) => parseYaml(part.slice(part.indexOf('\n\n'))).spec);
  const config = Object.assign({}, ...specs.map((spec) => spec.kubelet?.config));
  return {
    clusterEndpoint: specs.findLast((spec) => spec.cluster)?.cluster.apiServerEndpoint,
    labels: fromFlags(specs.flatMap((spec) => spec.kubelet?.flags ?? []).join(' ')).labels,
    taints: config.registerWithTaints ?? [],
    maxPods: config.maxPods ?? KUBELET_DEFAULT_MAX_PODS,
    kubeReserved: config.kubeReserved,
    systemReserved: config.systemReserved,
  };
}

function fromBottlerocket(text: string): KubeletSettings {
  // Through JSON, for plain objects.
  const settings = JSON.parse(JSON.stringify(parseToml(text))).settings.kubernetes;
  const taints = Object.entries<string[]>(settings['node-taints'] ?? {});
  return {
    clusterEndpoint: settings['api-server'],
    labels: settings['node-labels'] ?? {},
    taints: taints.flatMap(([key, entries]) => entries.map((entry) => taintFrom(`${key}=${entry}`))),
    maxPods: settings['max-pods'] ?? KUBELET_DEFAULT_MAX_PODS,
    kubeReserved: settings['kube-reserved'],
    systemReserved: settings['system-reserved'],
  };
}

/** AL2 and Windows pass everything on a command line. */
function fromFlags(text: string): KubeletSettings {
  const list = (flag: string) =>
    [...text.matchAll(new RegExp(`--${flag}=["'\\\\]*([^\\s"'\\\\]+)`, 'g'))].flatMap(
      (match) => match[1]?.split(',') ?? [],
    );
  const pairs = (flag: string) => Object.fromEntries(list(flag).map((pair) => pair.split('=')));
  return {
    clusterEndpoint: /-(?:-apiserver-endpoint|APIServerEndpoint) '?([^\s']+)/.exec(text)?.[1],
    labels: pairs('node-labels'),
    taints: list('register-with-taints').map(taintFrom),
    maxPods: Number(list('max-pods').at(-1) ?? KUBELET_DEFAULT_MAX_PODS),
    kubeReserved: pairs('kube-reserved'),
    systemReserved: pairs('system-reserved'),
  };
}

function taintFrom(text: string): Taint {
  const [pair = '', effect] = text.split(':');
  const [key = '', value] = pair.split('=');
  return { key, ...(value && { value }), effect: effect as Taint['effect'] };
}
