mkdir site
cat >site/index.html <<'END'
<!doctype html>
<meta name="viewport" content="width=device-width">
<title>Split the bill</title>
<form oninput="each.value = people.value >= 1 ? 'Each pays ' + (Math.ceil(bill.value * 100 / people.value) / 100).toFixed(2) : 'How many people?'">
  <label>Bill <input id="bill" type="number"></label>
  <label>People <input id="people" type="number"></label>
  <output id="each">How many people?</output>
</form>
END
