import { stringify } from 'yaml';
import type { Kube } from '../../core/ports/kube.ts';
import { systemClock } from '../../infra/clock.ts';
import { buildCrds } from '../../infra/install/crds.ts';
import { buildAccess, type Change, install } from '../../infra/install/install.ts';
import { uninstall } from '../../infra/install/uninstall.ts';
import { KubeconfigError, kubeFromConfig } from '../../infra/kubernetes/kubeconfig.ts';
import { RefusedInput } from '../errors.ts';
import type { AccessOptions } from '../options.ts';
import { printLines } from '../terminal.ts';

export interface InstallFlags extends AccessOptions {
  readonly print?: boolean;
  readonly crds: boolean;
  readonly allowSurge?: boolean;
}

export async function runInstall(flags: InstallFlags): Promise<void> {
  const crds = flags.crds ? buildCrds() : [];
  const access = buildAccess({ surge: flags.allowSurge ?? false });
  if (!flags.print) return report(install(connect(flags), systemClock, { crds, access }));
  // kubectl reads YAML 1.1, where a bare `on` or `y` is not text.
  const documents = [...crds, ...access].map((object) =>
    stringify(object, { version: '1.1', aliasDuplicateObjects: false }),
  );
  process.stdout.write(documents.join('---\n'));
}

export async function runUninstall(flags: AccessOptions): Promise<void> {
  await report(uninstall(connect(flags)));
  printLines(['tenon holds nothing in this cluster now. Its nodes keep running until you terminate their instances.']);
}

function connect({ context }: AccessOptions): Kube {
  try {
    return kubeFromConfig({ context });
  } catch (error) {
    if (!(error instanceof KubeconfigError)) throw error;
    throw new RefusedInput(
      error.message,
      'run `aws eks update-kubeconfig --name CLUSTER`, or choose a context with --context.',
    );
  }
}

async function report(changes: AsyncIterable<Change>): Promise<void> {
  for await (const { object, outcome } of changes) printLines([`${object} ${outcome}`]);
}
