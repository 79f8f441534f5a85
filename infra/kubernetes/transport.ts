/** Requests to an API server: credentials, connections that are kept alive, time limits and safe retries. */

import type { IncomingMessage } from 'node:http';
import http from 'node:http';
import type { RequestOptions } from 'node:https';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, ServiceError } from '../../core/base/errors.ts';
import { SECOND_MS } from '../../core/base/time.ts';

const MAX_ATTEMPTS = 3;
const MAX_RETRY_AFTER_MS = 5 * SECOND_MS;
/** Shorter than the idle limits of load balancers and NAT gateways, which drop a connection without a word. */
const IDLE_CONNECTION_MS = 30 * SECOND_MS;
/** A watch may be silent for minutes. TCP probes find out within half a minute that its peer is gone. */
const TCP_PROBE_AFTER_MS = 15 * SECOND_MS;

export interface Access {
  readonly server: string;
  /** TLS settings and headers. With an `agent`, as for a proxy, that one is used. */
  readonly options: RequestOptions;
  /** After this time, or after a 401, access is asked for again. */
  readonly validUntil: number;
}

export interface ApiRequest {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly body?: unknown;
  readonly contentType?: string;
  /** For all attempts together, up to the last byte of the reply. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
  /** To an eviction, 429 is an answer. To any other request it means that the server is busy. */
  readonly answersWith429?: boolean;
}

export class Transport {
  readonly #getAccess: () => Promise<Access>;
  readonly #agents = {
    http: new http.Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS }),
    https: new https.Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS }),
  };
  #access: Access | undefined;
  #renewal: Promise<Access> | undefined;

  constructor(getAccess: () => Promise<Access>) {
    this.#getAccess = getAccess;
  }

  /** Hands the reply to `read`. A failure to connect or to read in time is thrown as a `ServiceError`. */
  async exchange<T>(request: ApiRequest, read: (response: IncomingMessage) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const timer = setTimeout(abort, request.timeoutMs);
    request.signal?.addEventListener('abort', abort);
    try {
      return await read(await this.#respond(request, controller.signal));
    } catch (error) {
      const action = `${request.method} ${request.path.split('?')[0]}`;
      if (controller.signal.aborted) {
        throw new ServiceError('Timeout', `${action}: no complete reply within ${request.timeoutMs / SECOND_MS} s`);
      }
      const code = error instanceof ServiceError ? undefined : systemCodeOf(error);
      throw code ? new ServiceError(code, `${action}: ${describeError(error)}`, { cause: error }) : error;
    } finally {
      clearTimeout(timer);
      request.signal?.removeEventListener('abort', abort);
    }
  }

  async #respond(request: ApiRequest, signal: AbortSignal): Promise<IncomingMessage> {
    let renewed = false;
    for (let attempt = 1; ; attempt++) {
      const access = await this.#currentAccess();
      const response = await this.#send(access, request, signal);
      const isBusy = response.statusCode === 429 && !request.answersWith429;
      const mayRenew: boolean = response.statusCode === 401 && !renewed;
      if (attempt === MAX_ATTEMPTS || !(isBusy || mayRenew)) return response;
      response.resume();
      if (isBusy) await sleep(retryAfterMs(response), undefined, { signal });
      else if (this.#access === access) this.#access = undefined;
      renewed ||= mayRenew;
    }
  }

  /** Requests that come together share one renewal, which may run a credential program. */
  async #currentAccess(): Promise<Access> {
    if (this.#access && Date.now() < this.#access.validUntil) return this.#access;
    this.#renewal ??= this.#getAccess().finally(() => {
      this.#renewal = undefined;
    });
    this.#access = await this.#renewal;
    return this.#access;
  }

  #send(access: Access, request: ApiRequest, signal: AbortSignal): Promise<IncomingMessage> {
    const url = new URL(access.server.replace(/\/$/, '') + request.path);
    const [client, agent] = url.protocol === 'http:' ? [http, this.#agents.http] : [https, this.#agents.https];
    const body = request.body === undefined ? '' : JSON.stringify(request.body);
    const headers = {
      ...access.options.headers,
      accept: 'application/json',
      // The API server also takes this for the name of the field manager.
      'user-agent': 'tenon',
      ...(body && {
        'content-type': request.contentType ?? 'application/json',
        'content-length': Buffer.byteLength(body),
      }),
    };
    return new Promise((resolve, reject) => {
      let answered = false;
      const options = {
        ...access.options,
        agent: access.options.agent ?? agent,
        method: request.method,
        headers,
        signal,
      };
      const sent = client.request(url, options, (response) => {
        answered = true;
        resolve(response);
      });
      sent.on('error', (error) => {
        // The server may have closed a kept connection while the function was frozen. Each retry uses one of those up.
        const wasClosed = sent.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(systemCodeOf(error) ?? '');
        if (wasClosed && !answered) resolve(this.#send(access, request, signal));
        else reject(error);
      });
      sent.setSocketKeepAlive(true, TCP_PROBE_AFTER_MS);
      sent.end(body);
    });
  }
}

function retryAfterMs(response: IncomingMessage): number {
  const seconds = Number(response.headers['retry-after']);
  return Math.min(MAX_RETRY_AFTER_MS, (Number.isNaN(seconds) ? 1 : seconds) * SECOND_MS);
}

function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}
