import { vi } from 'vitest';
import { refreshNodeClasses } from '../../../../core/providers/node-class/refresh.ts';
import { loadResolvedClass } from '../../../../core/store/classes.ts';
import { VirtualClock } from '../../../../sim/clock.ts';
import { FakeTables } from '../../../../sim/cloud/tables.ts';
import { ApiServer } from '../../../../sim/cluster/api-server.ts';
import { FakeKube } from '../../../../sim/cluster/kube.ts';
import { ACCESS, settingsWith } from './fixtures.ts';

const KUBE_DNS = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace: 'kube-system', name: 'kube-dns' },
  spec: { clusterIP: '10.100.0.10' },
};

const spies = (methods) =>
  Object.fromEntries(
    Object.entries(methods).map(([name, method]) => [name, vi.fn(async (...given) => method(...given))]),
  );

/** Every parameter exists, and names an image after its own path. */
export const imageIdAt = (path) => `ami-${path}`;
export const imageRecord = (id, more) => ({
  id,
  name: id,
  architecture: id.includes('arm64') ? 'arm64' : 'x86_64',
  createdAt: 1,
  ...more,
});

/** A context whose account and fleet are spies, so that each test can script the one answer that it is about. */
export function scriptedAccount(objects = [], variables = {}) {
  const clock = new VirtualClock();
  const api = new ApiServer(clock, [KUBE_DNS, ...objects]);
  const profiles = new Map();
  const templates = new Map();
  const { endpoint, certificateAuthority, serviceCidr, version } = ACCESS;
  const account = spies({
    describeCluster: () => ({ endpoint, certificateAuthority, serviceCidr, version }),
    findSubnets: () => [{ id: 'subnet-a', zone: 'us-east-1a', zoneId: 'use1-az1', freeAddresses: 100 }],
    findSecurityGroups: () => [{ id: 'sg-1', name: 'nodes' }],
    getParameter: imageIdAt,
    findImages: ({ ids = [] }) => ids.map((id) => imageRecord(id)),
    findReservations: () => [],
    findPlacementGroup: () => undefined,
    getInstanceProfile: (name) => profiles.get(name),
    listInstanceProfiles: (prefix) => [...profiles.values()].filter(({ path }) => path.startsWith(prefix)),
    createInstanceProfile: (profile) => profiles.set(profile.name, { ...profile, createdAt: clock.now() }),
    addRoleToInstanceProfile: (name, role) => Object.assign(profiles.get(name), { role }),
    deleteInstanceProfile: ({ name }) => profiles.delete(name),
    dryRun: () => undefined,
  });
  const fleet = spies({
    listInstances: () => [],
    createLaunchTemplate: (template) =>
      templates.has(template.name) || templates.set(template.name, { ...template, createdAt: clock.now() }),
    listLaunchTemplates: (tags) =>
      [...templates.values()].filter((one) => Object.entries(tags).every(([key, value]) => one.tags[key] === value)),
    deleteLaunchTemplate: (name) => templates.delete(name),
  });
  const log = spies({ debug() {}, info() {}, warn() {}, error() {} });
  const context = {
    settings: settingsWith(variables),
    clock,
    log,
    account,
    fleet,
    kube: new FakeKube(api),
    tables: new FakeTables(),
  };
  const object = (name = 'default') => api.get('EC2NodeClass', name);
  return {
    ...context,
    context,
    api,
    profiles,
    templates,
    object,
    edit: (spec, name = 'default') => api.merge(object(name), { spec }),
    stored: (name = 'default') => loadResolvedClass(context, name),
    ready: (name) => object(name).status.conditions.find(({ type }) => type === 'Ready'),
    async refresh({ afterMinutes = 0, nodeClasses = undefined, ...options } = {}) {
      await clock.runFor(afterMinutes * 60_000);
      const cluster = { nodeClasses: nodeClasses ?? api.all('EC2NodeClass'), nodePools: api.all('NodePool') };
      return (await refreshNodeClasses(context, cluster, { classesInUse: new Set(), ...options })).changed;
    },
  };
}
