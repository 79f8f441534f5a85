/** User data for Windows: a PowerShell block that ends with the EKS bootstrap script. */

import { kubeletFlags } from './kubelet-flags.ts';
import { type Bootstrap, UserDataError } from './model.ts';

export function windowsUserData(bootstrap: Bootstrap): string {
  const { access, kubelet, custom } = bootstrap;
  const options = {
    EKSClusterName: access.name,
    APIServerEndpoint: access.endpoint,
    Base64ClusterCA: access.certificateAuthority,
    KubeletExtraArgs: kubeletFlags(bootstrap),
    DNSClusterIP: kubelet.clusterDNS?.[0],
  };
  const given = Object.entries(options).flatMap(([name, value]) => (value ? `-${name} ${quote(value)}` : []));
  const commands = commandsOf(custom);
  return [
    '<powershell>',
    ...(commands === '' ? [] : [commands]),
    `& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1" ${given.join(' ')}`,
    '</powershell>',
  ].join('\n');
}

/** User data copied from a launch template brings its own tags, and blocks do not nest. */
function commandsOf(custom: string): string {
  const commands = custom.trim().replace(/^<powershell>(.*)<\/powershell>$/is, '$1');
  if (!/<\/powershell>/i.test(commands)) return commands.trim();
  throw new UserDataError(
    'InvalidUserData',
    'spec.userData: its </powershell> would end the script before the node has joined. ' +
      'Fix: give only PowerShell commands, without tags such as <powershell> and <persist>.',
  );
}

/** PowerShell also ends a string at a curly quote, and EC2Launch ends the block at a closing tag, even in a string. */
function quote(text: string): string {
  const literal = `'${text.replace(/['\u2018-\u201b]/g, '$&$&')}'`;
  return text.includes('</') ? `(${literal.replaceAll('</', "<' + '/")})` : literal;
}
