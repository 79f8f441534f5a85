/** A parsed YAML or JSON document, which can say where each of its fields is written. */

import type { Problem } from '../../core/apis/manifests/reading.ts';

export type Path = Problem['path'];
export type Fields = Record<string, unknown>;

/** One YAML document or JSON value. */
export interface Document {
  readonly value: unknown;
  /** Where a path is in the file's text. For a field that is missing, where its nearest parent is. */
  offsetOf(path: Path): number;
}

/** A YAML number or boolean with its spelling, since `1.10` and `007` mean just that where text is expected. */
export class Unquoted {
  readonly value: unknown;
  readonly written: string;

  constructor(value: unknown, written: string) {
    this.value = value;
    this.written = written;
  }
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce(
    (value, step) => (isFields(value) || Array.isArray(value) ? Reflect.get(value, step) : undefined),
    root,
  );
}
