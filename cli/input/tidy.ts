/** Normalizes an object from a file before it is validated. */

import { RefusedInput } from '../errors.ts';
import { type Fields, isFields, type Path, Unquoted } from './document.ts';
import { MAX_DEPTH } from './limits.ts';
import { type Placeholder, placeholderIn } from './placeholders.ts';

/** Maps and lists whose members are all text, in every kind that is read. */
const TEXT_COLLECTIONS: ReadonlySet<unknown> = new Set(
  `labels annotations nodeSelector matchLabels values namespaces tags
  kubeReserved systemReserved evictionHard evictionSoft`.split(/\s+/),
);
const TEXT_FIELDS: ReadonlySet<unknown> = new Set(
  `name generateName namespace uid resourceVersion key value nodeName claimName volumeName storageClassName
  priorityClassName nodes id owner ownerID role instanceProfile price priceAdjustment`.split(/\s+/),
);
/** Large, and read by nothing. */
const UNUSED_FIELDS: ReadonlySet<string> = new Set([
  'managedFields',
  'kubectl.kubernetes.io/last-applied-configuration',
]);

interface Tidied {
  readonly fields: Fields;
  readonly placeholders: readonly Placeholder[];
}

/** Copies an object without its null fields, as the API server would store it, and with numbers as text where text is meant. */
export function tidy(object: Fields): Tidied {
  const placeholders: Placeholder[] = [];
  const path: (string | number)[] = [];

  function notePlaceholder(text: string): void {
    const name = placeholderIn(text);
    if (name) placeholders.push({ path: [...path], name });
  }

  function copyChild(step: string | number, value: unknown): unknown {
    if (path.push(step) > MAX_DEPTH) throw new RefusedInput(`lists and maps are nested more than ${MAX_DEPTH} deep`);
    if (typeof step === 'string') notePlaceholder(step);
    const copied = copy(value);
    path.pop();
    return copied;
  }

  function copyFields(fields: Fields): Fields {
    const copied: Fields = {};
    for (const key of Object.keys(fields)) {
      if (fields[key] !== null && key !== '__proto__' && !UNUSED_FIELDS.has(key))
        copied[key] = copyChild(key, fields[key]);
    }
    return copied;
  }

  function copy(value: unknown): unknown {
    if (typeof value === 'string') {
      notePlaceholder(value);
      return value;
    }
    if (Array.isArray(value)) return value.map((item, index) => copyChild(index, item));
    if (isFields(value)) return copyFields(value);
    if (value instanceof Unquoted) return meansText(path) ? value.written : value.value;
    return value !== null && meansText(path) ? String(value) : value;
  }

  return { fields: copyFields(object), placeholders };
}

function meansText(path: Path): boolean {
  // A PriorityClass's own `value` is a number, and so is a NodePool's `limits.nodes`.
  if (path.length === 1 || path.at(-2) === 'limits' || path.at(-2) === 'resources') return false;
  return TEXT_FIELDS.has(path.at(-1)) || TEXT_COLLECTIONS.has(path.at(-2));
}
