import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ANNOTATION, LABEL, TAINT } from '../../core/apis/kubernetes/names.ts';
import { readSettings, SETTING_NAMES, variableOf } from '../../core/model/settings.ts';
import { matches, PAGES, ROOT, read } from './pages.ts';

const anchorsOf = (page) =>
  matches(read(page), /^#+ (.*)$/gm).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(PAGES)('every link in %s leads somewhere', (page) => {
  const broken = matches(read(page), /\]\((?!https?:)([^)]+)\)/g).filter((link) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test('the README links every page', () => {
  expect(PAGES.slice(1).filter((page) => !read('README.md').includes(`(${page}`))).toEqual([]);
});

test('every setting is listed, with the default that it has', () => {
  const required = { CLUSTER_NAME: 'c', DEPLOYMENT_ID: 'd', AWS_REGION: 'r' };
  const rows = read('docs/settings.md')
    .split('\n')
    .map((line) =>
      line
        .split('|')
        .slice(1, 3)
        .map((cell) => matches(cell, /`([^`]+)`/g)),
    );
  const listed = new Map(
    rows.flatMap(([names = [], defaults = []]) => names.map((name, index) => [name, defaults[index]])),
  );
  expect(SETTING_NAMES.filter((name) => !listed.has(name))).toEqual(['awsRegion']);
  const defaults = SETTING_NAMES.map((name) => [variableOf(name), listed.get(name)]);
  expect(readSettings({ ...Object.fromEntries(defaults), ...required })).toEqual(readSettings(required));
});

test("every name of tenon's own is listed", () => {
  const names = [
    ...Object.values({ ...ANNOTATION }),
    ...Object.values(LABEL),
    ...Object.values(TAINT).map(({ key }) => key),
  ];
  const own = names.filter((name) => name.startsWith('tenon.sh/'));
  expect(own.filter((name) => !read('docs/settings.md').includes(`\`${name}\``))).toEqual([]);
});

test('every source file that the manual names exists', () => {
  const sources = ['cli', 'core', 'events', 'functions', 'infra', 'sim', 'test'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((name) => `/${folder}/${name}`),
  );
  const named = matches(PAGES.map(read).join(), /`([\w/-]+\.ts)`/g);
  expect(named.filter((name) => !sources.some((path) => path.endsWith(`/${name}`)))).toEqual([]);
});
