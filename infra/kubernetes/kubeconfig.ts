/** Access through a kubeconfig, for the command line. No function imports this, which keeps client-node out of their bundles. */

import { existsSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { type Cluster, KubeConfig } from '@kubernetes/client-node';
import { describeError } from '../../core/base/errors.ts';
import { MINUTE_MS } from '../../core/base/time.ts';
import type { Kube } from '../../core/ports/kube.ts';
import { httpKube } from './http-kube.ts';

export interface KubeconfigOptions {
  /** By default, the files in `KUBECONFIG`, or else `~/.kube/config`. */
  readonly path?: string;
  /** By default, the current context. */
  readonly context?: string;
}

/** The kubeconfig is missing, unreadable or lacks the context. */
export class KubeconfigError extends Error {
  override readonly name = 'KubeconfigError';
}

/** What a context says of its cluster, without any secret. */
export interface KubeContext {
  readonly name: string;
  readonly clusterEntry: string;
  readonly server: string;
  /** The arguments and variables of its credential program. */
  readonly args: readonly string[];
  readonly env: readonly { readonly name: string; readonly value: string }[];
}

export function describeContext(options: KubeconfigOptions = {}): KubeContext {
  const config = loadConfig(options);
  const { name: clusterEntry, server } = currentCluster(config);
  const exec = config.getCurrentUser()?.exec;
  return { name: config.currentContext, clusterEntry, server, args: exec?.args ?? [], env: exec?.env ?? [] };
}

export function kubeFromConfig(options: KubeconfigOptions = {}): Kube {
  const config = loadConfig(options);
  const { server, proxyUrl } = currentCluster(config);
  return httpKube(async () => {
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    // client-node makes an agent that keeps no connection alive. It is needed only to go through a proxy.
    if (!proxyUrl) options.agent = undefined;
    // client-node keeps a credential program's token until it expires, so asking again is cheap.
    return { server, options, validUntil: Date.now() + MINUTE_MS };
  });
}

function loadConfig({ path, context }: KubeconfigOptions): KubeConfig {
  const config = loadMerged(path ? [path] : defaultPaths());
  if (context) config.setCurrentContext(context);
  return config;
}

function defaultPaths(): string[] {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  return listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
}

/**
 * As in kubectl, files that do not exist are skipped and the first to define a name wins. client-node's own
 * `loadFromDefault` throws on both, and with no file at all it turns to localhost:8080.
 */
function loadMerged(paths: readonly string[]): KubeConfig {
  const files = paths.filter((path) => existsSync(path)).map(loadFile);
  if (files.length === 0) {
    throw new KubeconfigError(
      `there is no kubeconfig at ${paths.join(' or ')}. Write one with \`aws eks update-kubeconfig --name CLUSTER\`, or set KUBECONFIG.`,
    );
  }
  const merged = new KubeConfig();
  merged.loadFromOptions({
    clusters: files.flatMap((file) => file.clusters),
    users: files.flatMap((file) => file.users),
    contexts: files.flatMap((file) => file.contexts),
    currentContext: files.find((file) => file.currentContext)?.currentContext ?? '',
  });
  return merged;
}

function loadFile(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    // An entry that is incomplete matters only if it is the one in use.
    config.loadFromFile(path, { onInvalidEntry: 'filter' });
    return config;
  } catch (error) {
    // The lines after the first quote the file, which may hold a token.
    throw new KubeconfigError(`${path} is not a readable kubeconfig: ${describeError(error).split('\n')[0]}`);
  }
}

function currentCluster(config: KubeConfig): Cluster {
  const cluster = config.getCurrentCluster();
  if (cluster) return cluster;
  const name = config.currentContext;
  const context = config.getContextObject(name);
  if (context)
    throw new KubeconfigError(`context "${name}" names the cluster "${context.cluster}", which the kubeconfig lacks.`);
  const cause = name ? `the kubeconfig has no context "${name}"` : 'the kubeconfig has no current context';
  throw new KubeconfigError(
    `${cause}. Its contexts are: ${config.contexts.map((known) => known.name).join(', ') || 'none'}.`,
  );
}
