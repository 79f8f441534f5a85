/** User data for Amazon Linux 2, whose nodes join through `bootstrap.sh`. */

import { join as joinShellWords } from 'shlex';
import { kubeletFlags } from './kubelet-flags.ts';
import { customParts, mimePart, multipart, SHELL_SCRIPT } from './mime.ts';
import type { Bootstrap } from './model.ts';

export function al2UserData(bootstrap: Bootstrap): string {
  const script = [
    '#!/bin/bash -xe',
    'exec > >(tee /var/log/user-data.log | logger -t user-data -s 2>/dev/console) 2>&1',
    joinShellWords(bootstrapCommand(bootstrap)),
    '',
  ].join('\n');
  return multipart([...customParts(bootstrap.custom, () => SHELL_SCRIPT), mimePart(SHELL_SCRIPT, script)]);
}

function bootstrapCommand(bootstrap: Bootstrap): string[] {
  const { access, kubelet, raid0 } = bootstrap;
  const dnsAddress = kubelet.clusterDNS?.[0];
  const options = {
    '--apiserver-endpoint': access.endpoint,
    '--b64-cluster-ca': access.certificateAuthority,
    '--ip-family': dnsAddress?.includes(':') ? 'ipv6' : undefined,
    '--dns-cluster-ip': dnsAddress,
    '--use-max-pods': 'false',
    '--kubelet-extra-args': kubeletFlags(bootstrap),
    '--local-disks': raid0 ? 'raid0' : undefined,
  };
  const given = Object.entries(options).flatMap(([option, value]) => (value === undefined ? [] : [option, value]));
  return ['/etc/eks/bootstrap.sh', access.name, ...given];
}
