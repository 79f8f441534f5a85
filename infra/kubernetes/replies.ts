import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { ServiceError } from '../../core/base/errors.ts';

const MAX_QUOTED_CHARACTERS = 200;

/** The API server's account of a failure. */
export interface Status {
  readonly code: number;
  readonly message: string;
  readonly details?: { readonly kind?: string; readonly causes?: readonly { readonly reason?: string }[] };
}

export type Reply<T> = { readonly ok: true; readonly value: T } | ({ readonly ok: false } & Status);

export async function readReply<T>(response: IncomingMessage): Promise<Reply<T>> {
  const { statusCode = 0 } = response;
  if (statusCode < 200 || statusCode >= 300) return { ok: false, ...(await readStatus(response)) };
  return { ok: true, value: parseJson<T>(await text(response)) };
}

/** A proxy or load balancer in front of the API server answers in HTML or plain text. */
export async function readStatus(response: IncomingMessage): Promise<Status> {
  const body = await text(response);
  const isJson = response.headers['content-type']?.includes('json') && body !== '';
  const { message, details } = isJson ? parseJson<Partial<Status>>(body) : ({} as Partial<Status>);
  return {
    code: response.statusCode ?? 0,
    message: message ?? (quote(body) || (response.statusMessage ?? '')),
    details,
  };
}

export function parseJson<T>(body: string): T {
  try {
    return JSON.parse(body);
  } catch {
    // The text is not quoted, nor the parser's error kept: either could put a pod's environment in the logs.
    throw new ServiceError('InvalidReply', `the API server's reply of ${body.length} characters is not JSON`);
  }
}

export function failure({ code, message }: Status): ServiceError {
  return new ServiceError(String(code), message);
}

function quote(body: string): string {
  return body.slice(0, MAX_QUOTED_CHARACTERS).replace(/\s+/g, ' ').trim();
}
