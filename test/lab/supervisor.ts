/** Owns everything that one lab starts, so that one call stops it all. */

import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once, setMaxListeners } from 'node:events';
import { appendFileSync, closeSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pause } from './waiting.ts';

export type Responder = (request: IncomingMessage, body: Buffer, response: ServerResponse) => Promise<void> | void;

type ChildOptions = Pick<SpawnOptions, 'env' | 'cwd'> & { readonly ipc?: boolean };

export class Supervisor {
  readonly folder: string;
  readonly #children = new Set<ChildProcess>();
  readonly #servers: Server[] = [];
  readonly #stopping = new AbortController();
  readonly #killAll = () => {
    for (const child of this.#children) child.kill('SIGKILL');
  };

  constructor(folder: string) {
    this.folder = folder;
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    setMaxListeners(0, this.signal);
    process.on('exit', this.#killAll);
  }

  /** Aborts when the lab stops, or when a part of it fails. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  write(name: string, content: string | object): string {
    writeFileSync(this.path(name), typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o600 });
    return this.path(name);
  }

  /** The child sees only the environment given, so no real credential or proxy setting reaches it. */
  spawn(name: string, command: string, args: string[], options: ChildOptions = {}): ChildProcess {
    this.signal.throwIfAborted();
    const log = openSync(this.path(`${name}.log`), 'a');
    const stdio: SpawnOptions['stdio'] = options.ipc ? ['ignore', log, log, 'ipc'] : ['ignore', log, log];
    const child = spawn(command, args, { cwd: options.cwd ?? this.folder, env: options.env ?? {}, stdio });
    closeSync(log);
    this.#children.add(child);
    child.on('error', (error) => this.#note(name, error));
    child.once('close', () => this.#children.delete(child));
    return child;
  }

  /** Runs a program to its end and gives its output. Throws with the output unless it exits with 0. */
  async run(name: string, command: string, args: string[], options?: ChildOptions): Promise<string> {
    this.write(`${name}.log`, '');
    const [status] = await once(this.spawn(name, command, args, options), 'close');
    const output = readFileSync(this.path(`${name}.log`), 'utf8');
    if (status !== 0) throw new Error(`${name} failed:\n${output}`);
    return output;
  }

  /** Starts a program that must last as long as the lab. */
  daemon(name: string, command: string, args: string[], env?: NodeJS.ProcessEnv): void {
    this.spawn(name, command, args, { env }).once('close', () =>
      this.#stopping.abort(new Error(`${name} stopped; see ${this.path(`${name}.log`)}`)),
    );
  }

  /** Serves HTTP on a free loopback port, and gives the URL. */
  async serve(name: string, respond: Responder): Promise<string> {
    const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
      try {
        await respond(request, await buffer(request), response);
      } catch (error) {
        this.#note(name, error);
        response.destroy();
      }
    });
    this.#servers.push(server);
    return `http://127.0.0.1:${await listen(server)}`;
  }

  /** Runs `step` until the lab stops. A failure is logged and the step tried again, as a real agent would. */
  repeat(name: string, pauseMs: number, step: () => Promise<unknown>): void {
    void (async () => {
      while (!this.signal.aborted) {
        await this.attempt(name, step);
        await pause(pauseMs, this.signal);
      }
    })();
  }

  async attempt(name: string, step: () => Promise<unknown>): Promise<void> {
    await step().catch((error) => this.#note(name, error));
  }

  async stop(): Promise<void> {
    this.#stopping.abort(new Error('the lab was stopped'));
    const closed = [...this.#children].map((child) => once(child, 'close').catch(() => {}));
    // Nothing here has state worth a graceful exit.
    this.#killAll();
    for (const server of this.#servers) server.close().closeAllConnections();
    await Promise.all(closed);
    process.off('exit', this.#killAll);
    rmSync(this.path('etcd'), { recursive: true, force: true });
  }

  #note(name: string, error: unknown): void {
    if (this.signal.aborted) return;
    appendFileSync(
      this.path('lab.log'),
      `${new Date().toISOString()} ${name}: ${error instanceof Error ? error.stack : error}\n`,
    );
  }
}

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** All are held open together, so no two are the same. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(servers.map(listen));
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}
