/** Stands between the functions and moto. It records each call, holds it to the caller's role, and fills moto's gaps. */

import { EventEmitter, once } from 'node:events';
import { request as httpRequest, type IncomingMessage, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { Responder } from '../supervisor.ts';
import { type Call, needsOf, readCall, type TagsOfInstance } from './calls.ts';
import type { DeployedFunction } from './deployment.ts';
import { ADMINISTRATOR } from './moto.ts';
import { isAllowed } from './policy.ts';

export interface Reply {
  readonly status?: number;
  /** An object is sent as JSON, and text as XML. */
  readonly body: object | string;
}

/** Answers in moto's place, or gives undefined to let the call through. */
export type Answer = (call: Call) => Promise<Reply | undefined> | Reply | undefined;

export class Gateway extends EventEmitter<{ answered: [Call] }> {
  /** The functions' calls, oldest first. */
  readonly calls: Call[] = [];
  readonly denials = new Set<string>();
  /** By action. A scenario may set its own, to make a call fail. */
  readonly answers = new Map<string, Answer>();
  functions: readonly DeployedFunction[] = [];
  readonly #motoUrl: string;
  readonly #tagsOf: TagsOfInstance;
  #dynamoTurn: Promise<unknown> = Promise.resolve();

  constructor(motoUrl: string, tagsOf: TagsOfInstance) {
    super();
    this.#motoUrl = motoUrl;
    this.#tagsOf = tagsOf;
  }

  readonly respond: Responder = async (request, body, response) => {
    const call = readCall(request, body);
    const reply = (await this.#refusalOf(call)) ?? (await this.answers.get(call.action)?.(call));
    if (reply) send(reply, response);
    else if (call.action.startsWith('dynamodb:')) await this.#inTurn(() => this.#forward(request, body, response));
    else await this.#forward(request, body, response);
    this.emit('answered', call);
  };

  async #refusalOf(call: Call): Promise<Reply | undefined> {
    if (call.accessKeyId === ADMINISTRATOR) return undefined;
    this.calls.push(call);
    const caller = this.functions.find(({ accessKeyId }) => accessKeyId === call.accessKeyId);
    const denied = (await needsOf(call, this.#tagsOf)).find((need) => !isAllowed(caller?.statements ?? [], need));
    if (!denied) return undefined;
    const message = `the role of ${caller?.name} does not allow ${denied.action} on ${denied.resource ?? 'anything'}`;
    this.denials.add(message);
    return errorReply(call, 403, 'AccessDenied', message);
  }

  /** moto's transactions are not isolated from each other. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#dynamoTurn.then(work);
    this.#dynamoTurn = done.catch(() => {});
    return done;
  }

  async #forward({ method, url, headers }: IncomingMessage, body: Buffer, response: ServerResponse): Promise<void> {
    const { expect: _, 'transfer-encoding': __, ...forwarded } = headers;
    const options = { method, headers: { ...forwarded, 'content-length': body.length } };
    const [reply] = await once(httpRequest(`${this.#motoUrl}${url}`, options).end(body), 'response');
    await pipeline(reply, response.writeHead(reply.statusCode, reply.headers));
  }
}

/** An error in the wire format of the call's service. */
export function errorReply({ action }: Call, status: number, code: string, message: string): Reply {
  const error = `<Error><Code>${code}</Code><Message>${message}</Message></Error>`;
  if (action.startsWith('ec2:')) return { status, body: `<Response><Errors>${error}</Errors></Response>` };
  if (action.startsWith('iam:')) return { status, body: `<ErrorResponse>${error}</ErrorResponse>` };
  return { status, body: action.startsWith('s3:') ? error : { __type: code, message } };
}

function send({ status = 200, body }: Reply, response: ServerResponse): void {
  const isXml = typeof body === 'string';
  response.writeHead(status, { 'content-type': isXml ? 'text/xml' : 'application/json' });
  response.end(isXml ? body : JSON.stringify(body));
}
