/** Compares taints, and matches tolerations against them. */

import { TAINT } from './names.ts';
import type { Taint, Toleration } from './objects.ts';
import { parseInteger } from './selectors.ts';

const EPHEMERAL_TAINTS: readonly Taint[] = [
  { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' },
  { key: 'node.kubernetes.io/not-ready', effect: 'NoExecute' },
  { key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' },
  { key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' },
  TAINT.unregistered,
];

/** A node holds one taint for each key and effect, whatever the value. */
export function isSameTaint(a: Taint, b: Taint): boolean {
  return a.key === b.key && a.effect === b.effect;
}

export function hasTaint(taints: readonly Taint[], taint: Taint): boolean {
  return taints.some((other) => isSameTaint(other, taint));
}

export function isSoft({ effect }: Taint): boolean {
  return effect === 'PreferNoSchedule';
}

/** A taint that a starting node is expected to lose without anyone's help. */
export function isEphemeralTaint(taint: Taint): boolean {
  return hasTaint(EPHEMERAL_TAINTS, taint) || taint.key.startsWith('readiness.k8s.io/');
}

export function tolerates(tolerations: readonly Toleration[], taint: Taint): boolean {
  return tolerations.some(({ key, operator = 'Equal', value = '', effect }) => {
    if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
    if (operator === 'Gt') return parseInteger(taint.value) > parseInteger(value);
    if (operator === 'Lt') return parseInteger(taint.value) < parseInteger(value);
    return operator === 'Exists' || value === (taint.value ?? '');
  });
}

export function formatTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}
