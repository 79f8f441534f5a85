/** A function that meets a fault often only logs it and goes on, so a scenario's own checks can pass over it. */

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { groupBy } from '../../core/order.ts';
import { FUNCTION_NAMES } from '../../infra/stack/names.ts';

const WARNING = /^\{"level":"(WARN|ERROR)".*\}$/gm;

/** One line for each message in the functions' logs in `folder` that is not expected, with its first entry. */
export function unexpectedWarnings(folder: string, expected: readonly RegExp[]): string[] {
  return FUNCTION_NAMES.flatMap((name) => {
    const path = join(folder, `${name}.log`);
    const lines = existsSync(path) ? (readFileSync(path, 'utf8').match(WARNING) ?? []) : [];
    return [...groupBy(lines, (line): string => JSON.parse(line).message)]
      .filter(([message]) => !expected.some((pattern) => pattern.test(message)))
      .map(([message, entries]) => `${name} logged "${message}" (${entries.length} in all), first: ${entries[0]}`);
  });
}
