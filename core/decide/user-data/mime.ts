/** Reads and writes the MIME multipart documents that Amazon Linux takes as user data. */

import { parse as parseContentType } from 'content-type';
import { digest } from '../../base/digest.ts';
import { UserDataError } from './model.ts';

export const SHELL_SCRIPT = 'text/x-shellscript; charset="us-ascii"';
const USUAL_BOUNDARY = '//';

export function mimePart(contentType: string, body: string): string {
  return `Content-Type: ${contentType}\n\n${body}`;
}

/**
 * The parts of a class's user data. Those of a MIME document are kept as written, headers and encoding included.
 * Anything else becomes one part, of the type that `typeOf` gives it.
 */
export function customParts(custom: string, typeOf: (text: string) => string): string[] {
  const text = custom.trimStart();
  if (text === '') return [];
  if (!/^(MIME-Version|Content-Type):/i.test(text)) return [mimePart(typeOf(custom), custom.replace(/^\s+#!/, '#!'))];

  const [headers = ''] = text.split(/\n[ \t]*\n/, 1);
  const header = /^Content-Type:(.*(?:\n[ \t].*)*)/im.exec(headers)?.[1];
  if (header === undefined) throw invalidMime('it has no Content-Type header before the first empty line');
  const { type, parameters } = parseContentType(header.replaceAll('\n', '').trim());
  if (!type.startsWith('multipart/')) return [text];
  if (!parameters.boundary) throw invalidMime('its Content-Type names no boundary');
  return splitParts(text, parameters.boundary);
}

/** The closing delimiter may be missing or lack its final dashes, as it does in one of Karpenter's own examples. */
function splitParts(text: string, boundary: string): string[] {
  const parts: string[][] = [];
  for (const line of text.split('\n')) {
    if (line.trimEnd() === `--${boundary}--`) break;
    if (line.trimEnd() === `--${boundary}`) parts.push([]);
    else parts.at(-1)?.push(line);
  }
  if (parts.length === 0) throw invalidMime(`no line is "--${boundary}", so it has no parts`);
  return parts.map((lines) => lines.join('\n')).filter((part) => part.trim() !== '');
}

export function multipart(parts: readonly string[]): string {
  const usualIsTaken = parts.some((part) => part.includes(`--${USUAL_BOUNDARY}`));
  const boundary = usualIsTaken ? digest(parts) : USUAL_BOUNDARY;
  const head = `MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="${boundary}"\n\n`;
  return `${head}${parts.map((part) => `--${boundary}\n${part}\n`).join('')}--${boundary}--\n`;
}

function invalidMime(cause: string): UserDataError {
  return new UserDataError(
    'InvalidUserData',
    `spec.userData: it starts like a MIME document, but ${cause}. Fix: write Content-Type: multipart/mixed; ` +
      'boundary="B" and an empty line, then start each part with the line --B.',
  );
}
