if (byId("table")) startTable();
if (data.map) startMap();
document.querySelectorAll("[data-rates]").forEach(startRates);
for (const holder of document.querySelectorAll("[data-entry]")) {
  showEntry(holder, entries[holder.dataset.entry], { withHeading: false });
}
