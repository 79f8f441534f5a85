/** What to make of a `${VAR}` or `{{ }}` that `envsubst` or Helm should have replaced. */

import type { Path } from './document.ts';

const PLACEHOLDER = /\$\{[A-Za-z_][^{}\n]{0,200}\}|\{\{[^{}\n]{0,200}\}\}/;
/** Scripts and other programs' templates have variables of their own. */
const FOREIGN_FIELDS: ReadonlySet<unknown> = new Set([
  'userData',
  'command',
  'args',
  'env',
  'annotations',
  'status',
  'parameters',
]);
/** Any text is valid in these, and decides where pods can go. */
const DECIDING_FIELDS: ReadonlySet<unknown> = new Set([
  'requirements',
  'nodeSelector',
  'nodeAffinity',
  'allowedTopologies',
  'tolerations',
  'taints',
  'topologyKey',
  'nodeName',
]);
const ID_PREFIXES: Readonly<Record<string, string>> = {
  amiSelectorTerms: 'ami',
  subnetSelectorTerms: 'subnet',
  securityGroupSelectorTerms: 'sg',
  capacityReservationSelectorTerms: 'cr',
};

export function placeholderIn(text: string): string | undefined {
  return text.includes('{') ? PLACEHOLDER.exec(text)?.[0] : undefined;
}

export function fixForPlaceholder(placeholder: string): string {
  const renderer = placeholder.startsWith('$') ? 'envsubst < FILE' : 'helm template CHART';
  return `write the value, or render the file first: \`${renderer} | tenon ... -f -\`.`;
}

export function isForeign(path: Path): boolean {
  return path.some((step) => FOREIGN_FIELDS.has(step));
}

export function decidesPlacement(path: Path): boolean {
  return path.some((step) => DECIDING_FIELDS.has(step));
}

/** Selectors are taken to resolve without an account, so any well-formed ID or image version gives the same result. */
export function standInFor([, terms, , field]: Path, text: string): string | undefined {
  const prefix = Object.hasOwn(ID_PREFIXES, String(terms)) ? ID_PREFIXES[String(terms)] : undefined;
  if (prefix && field === 'id') return `${prefix}-${'0'.repeat(17)}`;
  const family = prefix && field === 'alias' ? /^\w+@/.exec(text)?.[0] : undefined;
  return family && `${family}latest`;
}
