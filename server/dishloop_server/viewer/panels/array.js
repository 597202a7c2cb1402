// What every map of the array draws: its axes, and each electrode in the shape of its role.

export function rolesOf({ channels, sensory, motor, excluded }) {
  const roles = Array(channels).fill("other");
  const regions = motor.map((members, at) => [`motor ${at}`, members]);
  for (const [role, members] of [["sensory", sensory], ...regions, ["excluded", excluded]]) {
    for (const channel of members) roles[channel] = role;
  }
  return roles;
}

export function trace(pen, role, [x, y], radius) {
  if (role.startsWith("motor")) {
    const tip = Number(role.split(" ")[1]) % 2 ? radius : -radius;
    pen.moveTo(x, y + tip);
    pen.lineTo(x + radius * 1.1, y - tip * 0.85);
    pen.lineTo(x - radius * 1.1, y - tip * 0.85);
    pen.closePath();
  } else if (role === "sensory") {
    pen.moveTo(x + radius, y);
    pen.arc(x, y, radius, 0, 2 * Math.PI);
  } else {
    pen.rect(x - radius * 0.6, y - radius * 0.6, radius * 1.2, radius * 1.2);
  }
}

/** Draw axes in mm around `positions`, and return the functions that place a point in µm. */
export function mapAxes(plot, positions, marginUm) {
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const values = positions.map((position) => position[axis]);
    return [Math.min(...values) - marginUm, Math.max(...values) + marginUm];
  });
  const box = plot.box({ aspect: Math.min(4, Math.max(0.25, (right - left) / (bottom - top))) });
  const inMm = { format: (um) => String(+(um / 1000).toPrecision(4)) };
  const x = plot.xAxis(box, left, right, "x (mm)", inMm);
  const y = plot.yAxis(box, bottom, top, "y (mm)", inMm);
  plot.frame(box);
  return { x, y };
}
