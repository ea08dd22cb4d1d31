const data = JSON.parse(byId("data").textContent);
const findings = data.findings.map(([severity, rule, file, path, message]) => {
  return { severity, rule, file, path, message };
});
const agents = (data.agents ?? []).map((row) => readAgent(row, findings));

if (data.frames?.length) showTimeline(data.frames);
if (data.merges?.some((tree) => tree.length)) showMerges(data.merges, data.sides);
const select = agents.length ? showMap(agents, data.sides) : undefined;
showFindings(findings, (agent) => {
  select(agent);
  byId("map").scrollIntoView({ block: "nearest" });
});
byId("blocked").hidden = true;
