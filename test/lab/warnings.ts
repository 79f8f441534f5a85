/** A function that meets a fault often only logs it and goes on, so a scenario's own checks can pass over it. */

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { groupBy } from '../../core/base/collections.ts';
import { FUNCTION_NAMES } from '../../infra/stack/names.ts';

const WARNING = /^\{"level":"(WARN|ERROR)".*\}$/gm;
/** Scenarios apply a class and its pods together, as users do, and the pods may be seen first. */
const CLASS_IS_NEW = /^could not schedule pod: (NodePool \S+ its EC2NodeClass \S+ has not been resolved yet\. ?)+$/;

/** One line for each message in the functions' logs in `folder` that is not expected, with its first entry. */
export function unexpectedWarnings(folder: string, expected: readonly RegExp[]): string[] {
  return FUNCTION_NAMES.flatMap((name) => {
    const path = join(folder, `${name}.log`);
    const lines = existsSync(path) ? (readFileSync(path, 'utf8').match(WARNING) ?? []) : [];
    const unexpected = lines.filter((line) => {
      const { message, error } = JSON.parse(line);
      const text = error === undefined ? message : `${message}: ${error}`;
      return ![CLASS_IS_NEW, ...expected].some((pattern) => pattern.test(text));
    });
    return [...groupBy(unexpected, (line): string => JSON.parse(line).message)].map(
      ([message, entries]) => `${name} logged "${message}" (${entries.length} in all), first: ${entries[0]}`,
    );
  });
}
