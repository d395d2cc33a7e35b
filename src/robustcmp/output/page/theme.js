// The button that switches between light and dark.

function setUpTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (dataset.theme === "system" ? system.matches : dataset.theme === "dark");
  const offerOther = () => (byId("theme").textContent = isDark() ? "Light" : "Dark");
  byId("theme").addEventListener("click", () => {
    dataset.theme = isDark() ? "light" : "dark";
    offerOther();
  });
  system.addEventListener("change", offerOther);
  offerOther();
}

setUpTheme();
