for (const url of process.argv.slice(2)) {
  process.stdout.write(await fetch(url).then((response) => response.text(), () => "failed\n"));
}
