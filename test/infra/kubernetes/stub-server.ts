import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export function json(code, body, headers = {}) {
  return (response) =>
    response.writeHead(code, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

/** A loopback server that gives the answers in turn, repeats the last, and records what it was asked. */
export async function stubServer(answers, tls) {
  const requests = [];
  const handle = async (request, response) => {
    const body = await text(request);
    const { method, url, headers, socket } = request;
    requests.push({ method, url, headers, port: socket.remotePort, body: body ? JSON.parse(body) : undefined });
    answers[Math.min(requests.length, answers.length) - 1](response);
  };
  const server = tls ? https.createServer(tls, handle) : http.createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { requests, url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}` };
}
