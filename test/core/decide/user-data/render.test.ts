import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments, parse as parseYaml } from 'yaml';
import { familyOf, readNodeClass } from '../../../../core/apis/manifests/node-class.ts';
import { renderUserData } from '../../../../core/decide/user-data/render.ts';
import { hasShared, SHARED } from '../../../shared.ts';
import { ACCESS } from '../launch/fixtures.ts';

const BOOTSTRAP = {
  access: ACCESS,
  labels: { team: 'web' },
  taints: [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }],
  kubelet: { maxPods: 29, clusterDNS: ['10.100.0.10'] },
  raid0: false,
  imageName: 'image',
  custom: '',
};
const AWKWARD = [
  `it's "quoted"`,
  '$(touch made)',
  '`touch made`',
  '; touch made #',
  'a\n--//\nb',
  '\\',
  '*',
  '$HOME',
  ': {[',
  '"]\n[settings.x]',
];
const MIME =
  'MIME-Version: 1.0\nContent-Type: multipart/mixed;\n boundary="B"\n\n--B\nContent-Type: text/x-shellscript\n\necho one\n--B--\n';

const render = (family, given) => renderUserData(family, { ...BOOTSTRAP, ...given });
const awkward = (text) => ({
  access: { ...ACCESS, name: text },
  labels: { key: text },
  taints: [{ key: 'key', value: text, effect: 'NoSchedule' }],
});

function partsOf(userData) {
  const boundary = /boundary="(.*)"/.exec(userData)[1];
  const parts = userData.split(`\n--${boundary}`).slice(1, -1);
  return parts.map((part) => ({
    type: /Content-Type: ([^;\n]*)/.exec(part)[1],
    body: part.slice(part.indexOf('\n\n') + 2),
  }));
}
const nodeConfigOf = (given) => parseYaml(partsOf(render('AL2023', given)).at(-1).body, { version: '1.1' });

describe('AL2023', () => {
  test('the NodeConfig has the cluster, the kubelet settings and the disks', () => {
    expect(nodeConfigOf({ raid0: true, kubelet: { maxPods: 29, serializeImagePulls: false } })).toEqual({
      apiVersion: 'node.eks.aws/v1alpha1',
      kind: 'NodeConfig',
      spec: {
        cluster: {
          name: 'shop',
          apiServerEndpoint: ACCESS.endpoint,
          certificateAuthority: 'Q0E=',
          cidr: '10.100.0.0/16',
        },
        instance: { localStorage: { strategy: 'RAID0' } },
        kubelet: {
          config: { maxPods: 29, serializeImagePulls: false, registerWithTaints: BOOTSTRAP.taints },
          flags: ['--node-labels="team=web"'],
        },
      },
    });
  });

  test.each([
    ['a NodeConfig', 'kind: NodeConfig\nspec: {}', 'application/node.eks.aws', 'kind: NodeConfig\nspec: {}'],
    ['JSON', '{"kind": "NodeConfig"}', 'application/node.eks.aws', '{"kind": "NodeConfig"}'],
    ['a script that is also YAML', '#!/bin/sh\necho step: one', 'text/x-shellscript', '#!/bin/sh\necho step: one'],
    ['a script after an empty line', '\n#!/bin/sh\ntrue', 'text/x-shellscript', '#!/bin/sh\ntrue'],
    ['a script that has the usual boundary', 'cat <<E\n--//\nE', 'text/x-shellscript', 'cat <<E\n--//\nE'],
    ['MIME', MIME, 'text/x-shellscript', 'echo one'],
    ['MIME that is not closed', MIME.replace('--B--', '--B'), 'text/x-shellscript', 'echo one'],
    ['MIME with a line like its boundary', MIME.replace('echo one', '--Bold'), 'text/x-shellscript', '--Bold'],
    ['MIME of one part', 'Content-Type: text/cloud-config\n\nruncmd: []', 'text/cloud-config', 'runcmd: []'],
  ])('%s comes before the generated part', (_, custom, type, body) => {
    expect(partsOf(render('AL2023', { custom }))).toEqual([
      { type, body },
      { type: 'application/node.eks.aws', body: expect.stringContaining('name: shop') },
    ]);
  });

  test("a part's transfer encoding is kept", () => {
    const custom = MIME.replace('\n\necho one', '\nContent-Transfer-Encoding: base64\n\ndHJ1ZQ==');
    expect(render('AL2023', { custom })).toContain('Content-Transfer-Encoding: base64\n\ndHJ1ZQ==\n');
  });

  test.each([...AWKWARD, 'on', '0o17', '1_000', '1e3', '~'])('%j stays text', (text) => {
    const { cluster, kubelet } = nodeConfigOf(awkward(text)).spec;
    expect([cluster.name, kubelet.config.registerWithTaints[0].value, kubelet.flags]).toEqual([
      text,
      text,
      [`--node-labels="key=${text}"`],
    ]);
  });
});

describe('AL2, run by bash with a stub for bootstrap.sh', () => {
  function argumentsOf(given) {
    const folder = mkdtempSync(join(tmpdir(), 'tenon-al2-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 'stub'), '#!/bin/sh\nprintf "%s\\0" "$@"\n', { mode: 0o755 });
    const { body } = partsOf(render('AL2', given)).at(-1);
    // The line that sends output to the node's console and log is the only one left out.
    const script = body.replace(/^exec >.*\n/m, '').replace('/etc/eks/bootstrap.sh', './stub');
    const printed = execFileSync('bash', ['-ec', script], { cwd: folder, encoding: 'utf8' });
    expect(readdirSync(folder)).toEqual(['stub']);
    return printed.split('\0').slice(0, -1);
  }

  test('every setting reaches it', () => {
    const kubelet = {
      maxPods: 0,
      podsPerCore: 4,
      clusterDNS: ['fd00::a'],
      cpuCFSQuota: false,
      kubeReserved: { memory: '1Gi', cpu: '1' },
      evictionHard: { 'memory.available': '5%' },
    };
    expect(argumentsOf({ kubelet, raid0: true })).toEqual([
      ...['shop', '--apiserver-endpoint', ACCESS.endpoint, '--b64-cluster-ca', 'Q0E=', '--ip-family', 'ipv6'],
      ...['--dns-cluster-ip', 'fd00::a', '--use-max-pods', 'false', '--kubelet-extra-args'],
      '--node-labels="team=web" --register-with-taints="gpu=yes:NoSchedule" --kube-reserved="cpu=1,memory=1Gi" ' +
        '--eviction-hard="memory.available<5%" --max-pods=0 --pods-per-core=4 --cpu-cfs-quota=false',
      ...['--local-disks', 'raid0'],
    ]);
  });

  test.each(AWKWARD)('%j stays text', (text) => {
    const given = argumentsOf(awkward(text));
    expect([given[0], given.at(-1)]).toEqual([
      text,
      `--node-labels="key=${text}" --register-with-taints="key=${text}:NoSchedule" --max-pods=29`,
    ]);
  });
});

describe('Bottlerocket', () => {
  const settingsOf = (given) => parseToml(render('Bottlerocket', given)).settings;

  test("the user's settings are merged", () => {
    const custom = `stray = 1
      [settings.kubernetes]
      max-pods = 5
      kube-api-qps = 30
      node-labels = { team = "old", own = "kept" }
      node-taints = { gone = ["x:NoSchedule"] }
      kube-reserved = { cpu = "1" }
      system-reserved = { cpu = "2" }
      [settings.host-containers.admin]
      enabled = true`;
    const kubelet = { maxPods: 29, kubeReserved: { memory: '1Gi' }, imageGCHighThresholdPercent: 80 };
    expect(parseToml(render('Bottlerocket', { custom, kubelet }))).toEqual({
      settings: {
        'host-containers': { admin: { enabled: true } },
        kubernetes: {
          'cluster-name': 'shop',
          'api-server': ACCESS.endpoint,
          'cluster-certificate': 'Q0E=',
          'max-pods': 29,
          'kube-api-qps': 30,
          'node-labels': { team: 'web', own: 'kept' },
          'node-taints': { gpu: ['yes:NoSchedule'] },
          'kube-reserved': { memory: '1Gi' },
          'system-reserved': { cpu: '2' },
          'image-gc-high-threshold-percent': '80',
        },
      },
    });
  });

  test('numbers keep their type and their digits', () => {
    const userData = render('Bottlerocket', { custom: '[settings.x]\nratio = 1.0\nlimit = 9223372036854775807' });
    expect(userData.split('\n')).toEqual(
      expect.arrayContaining(['ratio = 1.0', 'limit = 9223372036854775807', 'max-pods = 29']),
    );
  });

  test.each([
    ['bottlerocket-aws-k8s-1.34-x86_64-v1.46.0-431fe75a', 3],
    ['bottlerocket-aws-k8s-1.34-x86_64-v1.45.1-431fe75a', 7],
    ['our-own-build', 7],
  ])('RAID0 on %s binds with %i words', (imageName, words) => {
    const mount = settingsOf({ raid0: true, imageName })['bootstrap-commands']['000-mount-instance-storage'];
    expect(mount).toMatchObject({ essential: true, mode: 'always' });
    expect(mount.commands.map((command) => [command[2], command.length])).toEqual([
      ['init', 3],
      ['bind', words],
    ]);
  });

  test.each(AWKWARD)('%j stays text', (text) => {
    expect(settingsOf({ ...awkward(text), labels: { [text]: text } })).toEqual({
      kubernetes: expect.objectContaining({
        'cluster-name': text,
        'node-labels': { [text]: text },
        'node-taints': { key: [`${text}:NoSchedule`] },
      }),
    });
  });
});

describe('Windows', () => {
  test.each(['New-Item C:\\a', '<powershell>\nNew-Item C:\\a\n</powershell>\n'])(
    '%j runs before the bootstrap',
    (custom) => {
      expect(render('Windows2022', { custom }).split('\n')).toEqual([
        '<powershell>',
        'New-Item C:\\a',
        `& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1" -EKSClusterName 'shop' -APIServerEndpoint 'https://shop.example' ` +
          `-Base64ClusterCA 'Q0E=' -KubeletExtraArgs '--node-labels="team=web" --register-with-taints="gpu=yes:NoSchedule" --max-pods=29' ` +
          `-DNSClusterIP '10.100.0.10'`,
        '</powershell>',
      ]);
    },
  );

  test.each([
    [`a'; $b`, `'a''; $b'`],
    ['a\u2019b', `'a\u2019\u2019b'`],
    ['</powershell>', `('<' + '/powershell>')`],
  ])('%j stays text', (name, quoted) => {
    expect(render('Windows2019', { access: { ...ACCESS, name } })).toContain(`-EKSClusterName ${quoted} -API`);
  });
});

test.each([
  ['AL2023', MIME],
  ['AL2023', 'kind: NodeConfig\nspec: {}\n'],
  ['AL2', '#!/bin/sh\ntrue\n'],
  ['Bottlerocket', '[settings.kubernetes]\nkube-api-qps = 30\n'],
  ['Windows2022', 'New-Item C:\\a\nNew-Item C:\\b\n'],
  ['Custom', '#!/bin/sh\ntrue\n'],
])('%s user data saved with a BOM and CRLF gives the same result', (family, custom) => {
  expect(render(family, { custom: `\uFEFF${custom.replaceAll('\n', '\r\n')}` })).toBe(render(family, { custom }));
});

test('Custom user data is passed on as it is, up to 16,384 bytes', () => {
  const custom = 'é'.repeat(8192);
  expect(render('Custom', { custom })).toBe(custom);
  expect(() => render('Custom', { custom: `${custom}x` })).toThrow(/16385 bytes, and EC2 allows 16384\. Fix:/);
});

test.each([
  ['Bottlerocket', { custom: '[settings]\nkey = ' }, /spec\.userData, line 2: .* Fix:/],
  ['Bottlerocket', { custom: 'settings.kubernetes = 1' }, /settings\.kubernetes is not a table/],
  ['Bottlerocket', { custom: `a = ${'['.repeat(50_000)}` }, /spec\.userData, line 1/],
  ['Bottlerocket', { custom: '#'.repeat(200_000) }, /it is 200000 bytes/],
  ['Bottlerocket', { custom: `settings${'.a'.repeat(5000)} = 1` }, /at most 64 levels/],
  ['AL2023', { custom: `kind: NodeConfig\nspec: ${'['.repeat(15_000)}` }, /more than 64 levels/],
  ['AL2023', { custom: '- '.repeat(60_000) }, /EC2 allows 16384/],
  ['Windows2022', { custom: '<powershell>\nNew-Item a\n</powershell>\n<persist>true</persist>' }, /would end .* Fix:/],
  ['Windows2022', { custom: '<powershell>a</powershell>\n<powershell>b</powershell>' }, /would end .* Fix:/],
  ['Windows2022', { custom: 'Write-Host "</PowerShell>"' }, /would end .* Fix:/],
  ['AL2', { custom: 'MIME-Version: 1.0\n\necho' }, /no Content-Type/],
  ['AL2', { custom: 'Content-Type: multipart/mixed\n\n--B' }, /names no boundary/],
  ['AL2', { custom: MIME.replace('"B"', '"C"') }, /no line is "--C"/],
  ['AL2023', { custom: 'kind: NodeConfig\nspec:\n\tcluster: {}' }, /spec\.userData: .*line 3.* Fix:/],
  ['AL2023', { access: { ...ACCESS, serviceCidr: undefined } }, /needs the service CIDR/],
])('%s refuses bad input %#', (family, given, message) => {
  expect(() => render(family, given)).toThrow(
    expect.objectContaining({ name: 'UserDataError', message: expect.stringMatching(message) }),
  );
});

test.skipIf(!hasShared)("the commands and settings in Karpenter's examples all reach the node", () => {
  const folder = join(SHARED, 'real/pools');
  const classes = readdirSync(folder)
    .flatMap((file) => parseAllDocuments(readFileSync(join(folder, file), 'utf8')).map((document) => document.toJS()))
    .filter((object) => object?.spec?.userData)
    .map((object) => readNodeClass(object).value);
  expect(classes.length).toBeGreaterThan(4);
  for (const nodeClass of classes) {
    const custom = nodeClass.spec.userData;
    const lines = custom.split('\n').filter((line) => !/^--|boundary=|^$/.test(line));
    expect(render(familyOf(nodeClass), { custom }).split('\n')).toEqual(expect.arrayContaining(lines));
  }
});
