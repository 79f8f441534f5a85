/** Renders a node's user data, in the form that its AMI family takes. */

import type { AmiFamily } from '../../apis/manifests/node-class.ts';
import { al2UserData } from './al2.ts';
import { al2023UserData } from './al2023.ts';
import { bottlerocketUserData } from './bottlerocket.ts';
import { type Bootstrap, UserDataError } from './model.ts';
import { windowsUserData } from './windows.ts';

/** EC2's limit, before base64. */
const MAX_USER_DATA_BYTES = 16_384;
/** The class's own text may shrink in the merge, as TOML loses its comments. Past this it is not even parsed. */
const MAX_CUSTOM_BYTES = 8 * MAX_USER_DATA_BYTES;

const WRITERS: Readonly<Record<AmiFamily, (bootstrap: Bootstrap) => string>> = {
  AL2023: al2023UserData,
  AL2: al2UserData,
  Bottlerocket: bottlerocketUserData,
  Windows2019: windowsUserData,
  Windows2022: windowsUserData,
  Windows2025: windowsUserData,
  Custom: ({ custom }) => custom,
};

/** The class's user data merged with what joins the node. Throws a `UserDataError` if no node could start from it. */
export function renderUserData(family: AmiFamily, bootstrap: Bootstrap): string {
  checkCustomSize(bootstrap.custom);
  // A byte-order mark hides a script's `#!`, and a carriage return becomes part of each line's last word.
  const custom = bootstrap.custom.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
  const userData = WRITERS[family]({ ...bootstrap, custom });
  checkSize(userData, MAX_USER_DATA_BYTES, "with the node's own settings it comes to");
  return userData;
}

/** Throws a `UserDataError` for text that no merge could bring within the limit. */
export function checkCustomSize(custom: string): void {
  checkSize(custom, MAX_CUSTOM_BYTES, 'it is');
}

function checkSize(text: string, maxBytes: number, lead: string): void {
  const bytes = Buffer.byteLength(text);
  if (bytes <= maxBytes) return;
  throw new UserDataError(
    'UserDataSizeLimitExceeded',
    `spec.userData: ${lead} ${bytes} bytes, and EC2 allows ${MAX_USER_DATA_BYTES}. ` +
      'Fix: shorten it, or have it download the rest at boot.',
  );
}
