import type { Labels, Taint } from '../../apis/kubernetes/objects.ts';
import { compareText } from '../../base/collections.ts';
import type { Bootstrap } from './model.ts';

export function nodeLabelsFlag(labels: Labels): string {
  return `--node-labels="${joinPairs(labels, '=')}"`;
}

/** The kubelet's command line, for the families whose bootstrap script takes one. */
export function kubeletFlags({ labels, taints, kubelet }: Bootstrap): string {
  const lists = {
    'register-with-taints': taints.map(taintArgument).join(','),
    'system-reserved': joinPairs(kubelet.systemReserved, '='),
    'kube-reserved': joinPairs(kubelet.kubeReserved, '='),
    'eviction-hard': joinPairs(kubelet.evictionHard, '<'),
    'eviction-soft': joinPairs(kubelet.evictionSoft, '<'),
    'eviction-soft-grace-period': joinPairs(kubelet.evictionSoftGracePeriod, '='),
  };
  const scalars = {
    'max-pods': kubelet.maxPods,
    'pods-per-core': kubelet.podsPerCore,
    'eviction-max-pod-grace-period': kubelet.evictionMaxPodGracePeriod,
    'image-gc-high-threshold': kubelet.imageGCHighThresholdPercent,
    'image-gc-low-threshold': kubelet.imageGCLowThresholdPercent,
    'cpu-cfs-quota': kubelet.cpuCFSQuota,
  };
  return [
    nodeLabelsFlag(labels),
    ...Object.entries(lists).flatMap(([flag, list]) => (list === '' ? [] : `--${flag}="${list}"`)),
    ...Object.entries(scalars).flatMap(([flag, value]) => (value === undefined ? [] : `--${flag}=${value}`)),
  ].join(' ');
}

function taintArgument({ key, value = '', effect }: Taint): string {
  return `${key}=${value}:${effect}`;
}

function joinPairs(pairs: Readonly<Record<string, string>> = {}, sign: string): string {
  return Object.entries(pairs)
    .sort(([a], [b]) => compareText(a, b))
    .map(([key, value]) => `${key}${sign}${value}`)
    .join(',');
}
