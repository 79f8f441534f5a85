import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Reference files that are not part of the project. Tests that read them are skipped where the folder is missing. */
export const SHARED = fileURLToPath(new URL('../../shared', import.meta.url));
export const hasShared = existsSync(SHARED);
