// For a test file that has replaced `dispatchToAgentChat` and kept the package's other exports.
module.exports = ({ test, expect, mocked, actual }) => {
  test("the replaced export is the mock", async () => {
    expect(await mocked.dispatchToAgentChat()).toStrictEqual({ peerName: "mocked" });
    expect(mocked.dispatchToAgentChat).toHaveBeenCalledTimes(1);
  });

  test("every other export survives", async () => {
    const names = Object.keys(actual).filter((name) => name !== "dispatchToAgentChat");
    expect(names).toHaveLength(52);
    for (const name of names) expect(mocked[name]).toBe(actual[name]);
    await expect(mocked.retire("/none", "No Name", 1000)).rejects.toBeInstanceOf(mocked.DispatchError);
  });
};
