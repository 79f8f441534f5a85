import {
  AddRoleToInstanceProfileCommand,
  CreateInstanceProfileCommand,
  DeleteInstanceProfileCommand,
  GetInstanceProfileCommand,
  type IAMClient,
  type InstanceProfile as IamProfile,
  ListInstanceProfilesCommand,
  RemoveRoleFromInstanceProfileCommand,
} from '@aws-sdk/client-iam';
import { ServiceError } from '../../core/base/errors.ts';
import { toTagList } from '../../core/decide/launch/tags.ts';
import type { Account, InstanceProfile } from '../../core/ports/account.ts';
import { within } from './deadline.ts';
import { allowing } from './expected-errors.ts';
import { readPages } from './pages.ts';

const TIME_LIMIT_MS = 10_000;
const MISSING = ['NoSuchEntity'];

export function instanceProfiles(iam: IAMClient): Pick<Account, Extract<keyof Account, `${string}Profile${string}`>> {
  return {
    async getInstanceProfile(InstanceProfileName) {
      const command = new GetInstanceProfileCommand({ InstanceProfileName });
      const reply = await callIam((options) => iam.send(command, options), MISSING);
      return reply?.InstanceProfile && toProfile(reply.InstanceProfile);
    },

    listInstanceProfiles: (PathPrefix) =>
      readPages(
        async (Marker, options) => {
          const page = await iam.send(new ListInstanceProfilesCommand({ PathPrefix, Marker }), options);
          return { ...page, NextToken: page.IsTruncated ? page.Marker : undefined };
        },
        ({ InstanceProfiles = [] }) => InstanceProfiles.map(toProfile),
      ),

    async createInstanceProfile({ name, path, tags }) {
      const command = new CreateInstanceProfileCommand({
        InstanceProfileName: name,
        Path: path,
        Tags: toTagList(tags),
      });
      await callIam((options) => iam.send(command, options), ['EntityAlreadyExists']);
    },

    async addRoleToInstanceProfile(InstanceProfileName, RoleName) {
      await callIam((options) =>
        iam.send(new AddRoleToInstanceProfileCommand({ InstanceProfileName, RoleName }), options),
      );
    },

    async deleteInstanceProfile({ name: InstanceProfileName, role: RoleName }) {
      if (RoleName) {
        const removal = new RemoveRoleFromInstanceProfileCommand({ InstanceProfileName, RoleName });
        await callIam((options) => iam.send(removal, options), MISSING);
      }
      const deletion = new DeleteInstanceProfileCommand({ InstanceProfileName });
      await callIam((options) => iam.send(deletion, options), MISSING);
    },
  };
}

/** Gives undefined where the call fails with an `expected` code. */
function callIam<T>(
  call: (options: { abortSignal: AbortSignal }) => Promise<T>,
  expected: readonly string[] = [],
): Promise<T | undefined> {
  return allowing(expected, within(TIME_LIMIT_MS, call).catch(throwWithIamCode));
}

/** The SDK adds `Exception` to the codes that IAM sends and documents. */
function throwWithIamCode(error: unknown): never {
  if (!(error instanceof ServiceError)) throw error;
  throw new ServiceError(error.code.replace(/Exception$/, ''), error.message, { cause: error.cause });
}

function toProfile({
  InstanceProfileName: name = '',
  Path: path = '/',
  Roles,
  CreateDate,
}: IamProfile): InstanceProfile {
  return { name, path, role: Roles?.[0]?.RoleName, createdAt: CreateDate?.getTime() ?? Date.now() };
}
