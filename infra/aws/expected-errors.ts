import { ServiceError } from '../../core/base/errors.ts';

/** Gives undefined where the call fails with one of these codes, such as a resource's `NotFound`. */
export async function allowing<T>(codes: readonly string[], call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof ServiceError && codes.includes(error.code)) return undefined;
    throw error;
  }
}
