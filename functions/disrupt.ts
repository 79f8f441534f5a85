import { contextOf } from './context.ts';
import { disruptHandler } from './handlers.ts';
import { bucketPort } from './ports.ts';

export const handler = disruptHandler(contextOf('disrupt', [bucketPort]));
