/** Builds schemas that the compiler holds to the model's types, and has those that several stored kinds share. */

import * as z from 'zod';
import type { Condition, Requirement, Taint } from '../apis/kubernetes/objects.ts';
import type { Cause } from '../model/claim.ts';
import type { PodRef } from '../model/claim-parts.ts';
import type { CapacityType } from '../model/instance-type.ts';
import type { Schema } from './format.ts';

type Shape<T> = { readonly [K in keyof Required<T>]: Schema<T[K]> };

/** Does not compile unless each field of `T`, optional or not, has a schema of its type. */
export function object<T>(shape: Shape<T>): Schema<T> {
  return z.object(shape as z.ZodRawShape) as z.ZodType as Schema<T>;
}

/** Checks only the given fields: for what Kubernetes or EC2 defines, and was parsed before tenon stored it. */
export function outline<T>(shape: Partial<Shape<T>>): Schema<T> {
  return object(shape as Shape<T>);
}

/** Does not compile unless the list has every member of `T`. */
export function oneOf<T extends string>() {
  return <const V extends readonly T[]>(values: V & ([T] extends [V[number]] ? unknown : never)): Schema<T> =>
    z.enum<readonly T[]>(values) as z.ZodType as Schema<T>;
}

/** Any string: for a set of names that others, or later releases, add to. */
export function openEnum<T extends string>(): Schema<T> {
  return z.string() as z.ZodType as Schema<T>;
}

/** A list whose entries are too many to check. */
export function uncheckedList<T>(): Schema<readonly T[]> {
  return z.custom<readonly T[]>(Array.isArray, 'expected a list');
}

export const text = z.string();
export const texts = z.array(text);
export const number = z.number();
export const flag = z.boolean();
/** Milliseconds since the epoch. */
export const time = z.number();
export const labels = z.record(text, text);
export const resources = z.record(text, number);
export const capacityType = oneOf<CapacityType>()(['reserved', 'spot', 'on-demand']);

export const causeFields = { reason: text, message: text };
export const cause = object<Cause>(causeFields);
export const podRef = object<PodRef>({ namespace: text, name: text, uid: text });
export const taint = outline<Taint>({ key: text });
export const requirement = outline<Requirement>({ key: text, operator: openEnum(), values: texts.optional() });
export const condition = outline<Condition>({ type: text, status: openEnum() });

/** A NodePool, EC2NodeClass or NodeOverlay. A later release's stricter rules must not make a stored copy unreadable. */
export function manifest<T extends { metadata: { name: string }; spec: object }>(): Schema<T> {
  return z.object({ metadata: z.object({ name: text }), spec: z.object({}) }) as z.ZodType as Schema<T>;
}
