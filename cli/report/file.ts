import { writeFile } from 'node:fs/promises';
import { RefusedInput } from '../errors.ts';
import { fileErrorText } from '../input/sources.ts';

/** Appending nothing proves that the path can be written, and leaves an earlier report as it is. */
export async function writeReport(path: string, text: string, flag: 'a' | 'w'): Promise<void> {
  await writeFile(path, text, { flag }).catch((error: unknown) => {
    const fix = 'give --report the name of a file, in a folder that exists and that you may write to.';
    throw new RefusedInput([{ severity: 'error', summary: `cannot write ${path}`, cause: fileErrorText(error), fix }]);
  });
}
