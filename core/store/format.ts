/**
 * How a stored kind is declared: a schema, a format number of its own, and the upgrades from its earlier formats.
 *
 * Old and new functions overlap during a deploy, so a new field is optional and leaves the number alone. Raise the number
 * only for a change that an earlier release would misread: that release then refuses the data.
 */

import * as z from 'zod';
import { formatPath } from '../apis/manifests/reading.ts';

/** Only checks: it neither changes a value nor drops fields that it does not know. */
export type Schema<T> = z.ZodType<T, T>;

export type Fields = Readonly<Record<string, unknown>>;

export interface FormatDefinition<T> {
  /** For error messages. */
  readonly name: string;
  /** The number that this release writes. */
  readonly format: number;
  readonly schema: Schema<T>;
  /** The entry for each earlier format turns it into the next. It must keep the fields that it does not know. */
  readonly upgrades?: Readonly<Record<number, (fields: Fields) => Fields>>;
  /** Fills in the fields that were added without a new format number. It runs after the upgrades, before the schema. */
  readonly defaults?: (fields: Fields) => Fields;
}

/** The data is damaged, as opposed to being from a newer release. */
export class MalformedError extends Error {
  override readonly name = 'MalformedError';
}

/** A file of the wrong kind has a problem in each of thousands of entries. */
const MAX_PROBLEMS = 3;

export class Format<T> {
  readonly name: string;
  readonly number: number;
  readonly #definition: FormatDefinition<T>;
  #compiled: Schema<T> | undefined;

  constructor(definition: FormatDefinition<T>) {
    this.name = definition.name;
    this.number = definition.format;
    this.#definition = definition;
    for (let from = 1; from < this.number; from++) {
      if (!definition.upgrades?.[from]) throw new Error(`the ${this.name} has no upgrade from format ${from}`);
    }
  }

  /** Brings what was stored in `format` up to date, and checks it. `where` names its key in an error. */
  read(stored: unknown, format: unknown, where: string): T {
    this.assertKnown(format, where);
    if (!isFields(stored)) throw this.malformed(where, 'it is not an object');
    const fields = this.#upToDate(stored, format, where);
    if (this.#accepts(fields)) return fields;
    throw this.malformed(where, this.#problemsOf(fields));
  }

  assertKnown(format: unknown, where: string): asserts format is number {
    if (typeof format !== 'number' || !Number.isInteger(format) || format < 1) {
      throw this.malformed(where, `its format number is ${JSON.stringify(format) ?? 'missing'}`);
    }
    if (format <= this.number) return;
    throw new Error(
      `${this.name} ${where} has format ${format}, and this release of tenon reads up to format ${this.number}. ` +
        'Use the release that wrote it, or a later one',
    );
  }

  /** Types do not rule out `NaN` or `Infinity`, which would be stored as `null` and then fail every reader. */
  assertStorable(value: T, where: string): void {
    if (this.#accepts(value)) return;
    const asStored: unknown = JSON.parse(JSON.stringify(value));
    if (!this.#accepts(asStored)) throw new Error(`cannot store ${this.name} ${where}: ${this.#problemsOf(asStored)}`);
  }

  /** `JSON.parse`, with an error that says where the text is from. */
  parseJson(text: string, where: string): unknown {
    try {
      return JSON.parse(text);
    } catch (cause) {
      throw this.malformed(where, 'it is not JSON', cause);
    }
  }

  malformed(where: string, problem: string, cause?: unknown): MalformedError {
    return new MalformedError(`${this.name} ${where} is malformed: ${problem}`, { cause });
  }

  #upToDate(stored: Fields, format: number, where: string): Fields {
    const { upgrades, defaults } = this.#definition;
    try {
      let fields = stored;
      for (let from = format; from < this.number; from++) fields = upgrades?.[from]?.(fields) ?? fields;
      return defaults ? defaults(fields) : fields;
    } catch (cause) {
      throw this.malformed(where, `it cannot be brought up to date from format ${format}: ${cause}`, cause);
    }
  }

  #accepts(value: unknown): value is T {
    // Every pass reads all claims. A compiled schema checks them without making a copy.
    this.#compiled ??= z.compile(this.#definition.schema);
    return this.#compiled.validate(value);
  }

  #problemsOf(value: unknown): string {
    const issues = this.#definition.schema.safeParse(value).error?.issues ?? [];
    const pathOf = (path: readonly PropertyKey[]) =>
      path.map((step) => (typeof step === 'number' ? step : String(step)));
    return issues
      .slice(0, MAX_PROBLEMS)
      .map(({ path, message }) => `${formatPath(pathOf(path))}: ${message}`)
      .join('; ');
  }
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The fields of a value that no schema has checked yet, or none if it is no object. */
export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}
