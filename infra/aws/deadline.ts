import { ServiceError } from '../../core/ports/runtime.ts';

/** Without these the SDK waits for ever on a connection that died while the function was frozen. */
export function clientTimeouts(requestTimeout: number) {
  return { requestHandler: { connectionTimeout: 2000, requestTimeout, throwOnRequestTimeout: true } };
}

/** Runs one SDK call, its own retries included, within a time limit. Any failure becomes a `ServiceError`. */
export async function within<T>(
  limitMs: number,
  call: (options: { abortSignal: AbortSignal }) => Promise<T>,
): Promise<T> {
  const abortSignal = AbortSignal.timeout(limitMs);
  try {
    return await call({ abortSignal });
  } catch (cause) {
    if (abortSignal.aborted) throw new ServiceError('TimeoutError', `no reply within ${limitMs} ms`, { cause });
    throw cause instanceof Error ? new ServiceError(cause.name, cause.message, { cause }) : cause;
  }
}
