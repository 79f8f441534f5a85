/** What to make of a `${VAR}`, `$VAR` or `{{ }}` that `envsubst` or Helm should have replaced. */

import type { Path } from './document.ts';

export interface Placeholder {
  /** Of the key or value that holds it. */
  readonly path: Path;
  /** As it is written. */
  readonly name: string;
}

const PLACEHOLDER = /\$\{[A-Za-z_][^{}\n]{0,200}\}|\$[A-Z][A-Z0-9_]+\b|\{\{[^{}\n]{0,200}\}\}/;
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
  'nodeClassRef',
  'limits',
]);
/** Of all annotations, only these change what happens to a node. */
const OWN_ANNOTATION = /^(karpenter|tenon)\.sh\/(?!discovery$)/;
const ID_PREFIXES: Readonly<Record<string, string>> = {
  amiSelectorTerms: 'ami',
  subnetSelectorTerms: 'subnet',
  securityGroupSelectorTerms: 'sg',
  capacityReservationSelectorTerms: 'cr',
};

export function placeholderIn(text: string): string | undefined {
  return PLACEHOLDER.exec(text)?.[0];
}

/** A line that starts with `{{` is a directive, which may stand for any structure. It is matched so as to be left alone. */
const DIRECTIVE_OR_PLACEHOLDER = new RegExp(`^( *\\{\\{.*)|${PLACEHOLDER.source}`, 'gm');
/** Unicode keeps these two for a program's own use. */
const [MASKED_OPEN, MASKED_CLOSE] = ['\ufdd0', '\ufdd1'];

/** To YAML a placeholder's braces open a map. With them masked it is text, and every offset stays as it was. */
export function maskPlaceholders(yaml: string): string {
  return yaml.replace(
    DIRECTIVE_OR_PLACEHOLDER,
    (found: string, directive?: string) =>
      directive ?? found.replaceAll('{', MASKED_OPEN).replaceAll('}', MASKED_CLOSE),
  );
}

export function unmaskPlaceholders(text: string): string {
  return text.replaceAll(MASKED_OPEN, '{').replaceAll(MASKED_CLOSE, '}');
}

export function fixForPlaceholder(placeholder: string): string {
  const renderer = placeholder.startsWith('$') ? 'envsubst < FILE' : 'helm template CHART';
  return `write the value, or render the file first: \`${renderer} | tenon ... -f -\`.`;
}

/** Whether the result depends on a placeholder here, and if not, whether it is the user's to fill in at all. */
export function effectOf(path: Path): 'deciding' | 'harmless' | 'foreign' {
  if (path.at(-2) === 'annotations' && OWN_ANNOTATION.test(String(path.at(-1)))) return 'deciding';
  if (path.some((step) => FOREIGN_FIELDS.has(step))) return 'foreign';
  return path.some((step) => DECIDING_FIELDS.has(step)) ? 'deciding' : 'harmless';
}

/** Selectors are taken to resolve without an account, so any well-formed ID or image version gives the same result. */
export function standInFor([, terms, , field]: Path, text: string): string | undefined {
  const prefix = Object.hasOwn(ID_PREFIXES, String(terms)) ? ID_PREFIXES[String(terms)] : undefined;
  if (prefix && field === 'id') return `${prefix}-${'0'.repeat(17)}`;
  const family = prefix && field === 'alias' ? /^\w+@/.exec(text)?.[0] : undefined;
  return family && `${family}latest`;
}
