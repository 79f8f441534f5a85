import { ServiceError } from '../../core/base/errors.ts';

/**
 * The SDK keeps idle connections for ever, so after a freeze each retry could meet another dead one, and CreateFleet
 * has no retry. With any limit set, Node also obeys a shorter one in a server's `Keep-Alive` header.
 */
const AGENT = { timeout: 30_000 };

/** Without these the SDK waits for ever on a connection that died while the function was frozen. */
export function clientTimeouts(requestTimeout: number): { readonly requestHandler: Record<string, unknown> } {
  const limits = { connectionTimeout: 2000, requestTimeout, throwOnRequestTimeout: true };
  return { requestHandler: { ...limits, httpAgent: AGENT, httpsAgent: AGENT } };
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
