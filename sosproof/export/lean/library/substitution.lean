/-! ## Free indices, cases and substitution -/

def Leaf.free : Leaf → List Index
  | index i => [i] | delta i j => [i, j] | entry _ is => is | _ => []

def Leaf.rename (r : Index → Index) : Leaf → Leaf
  | index i => index (r i) | delta i j => delta (r i) (r j) | entry a is => entry a (is.map r)
  | l => l

def E.free : E → List Index
  | var _ | num _ => []
  | neg a | pow a _ | over a _ => a.free
  | add a b | sub a b | mul a b | div a b | fn _ a b => a.free ++ b.free
  | sum i a => a.free.filter (· ≠ i)
  | leaf l => l.free

def F.terms : F → List E
  | cmp _ a b => [a, b]
  | and f g | or f g | imp f g => f.terms ++ g.terms
  | not f => f.terms

def F.free (f : F) : List Index := f.terms.flatMap E.free

def F.map (t : E → E) : F → F
  | cmp s a b => cmp s (t a) (t b)
  | and f g => and (f.map t) (g.map t)
  | or f g => or (f.map t) (g.map t)
  | imp f g => imp (f.map t) (g.map t)
  | not f => not (f.map t)

/-- What the variables, the leaves and the bound indices of a term become, and which may. -/
structure Images where
  var : Nat → E := .var
  leaf : Leaf → E := .leaf
  bound : Index → Index := id
  mayStand : Leaf → Bool := fun _ => true
  mayBind : Index → Bool := fun _ => true

/-- The term under `m`, with `r` applied to its free indices. -/
def E.map (m : Images) (r : Index → Index) : E → E
  | var k => m.var k
  | num n => num n
  | neg a => neg (a.map m r)
  | pow a n => pow (a.map m r) n
  | over a n => over (a.map m r) n
  | add a b => add (a.map m r) (b.map m r)
  | sub a b => sub (a.map m r) (b.map m r)
  | mul a b => mul (a.map m r) (b.map m r)
  | div a b => div (a.map m r) (b.map m r)
  | fn k a b => fn k (a.map m r) (b.map m r)
  | sum i a => sum (m.bound i) (a.map m (update r i (m.bound i)))
  | leaf l => m.leaf (l.rename r)

/-- Whether `map` captures no index. -/
def E.safe (m : Images) (r : Index → Index) : E → Bool
  | var _ | num _ => true
  | neg a | pow a _ | over a _ => a.safe m r
  | add a b | sub a b | mul a b | div a b | fn _ a b => a.safe m r && b.safe m r
  | sum i a => m.mayBind (m.bound i) && (sum i a).free.all (r · ≠ m.bound i)
      && a.safe m (update r i (m.bound i))
  | leaf l => m.mayStand (l.rename r)

variable {q : Point M} {ρ' : Env} {r : Index → Index}

theorem Leaf.eval_rename {l : Leaf} (h : ∀ i ∈ l.free, ρ (r i) = ρ' i) :
    (l.rename r).eval p ρ = l.eval p ρ' := by
  cases l with
  | entry a is => exact congrArg _ (List.map_map.trans (List.map_congr_left h))
  | _ => simp_all [rename, eval, free]

/-- Where `Q` holds of the indices, the images at `p` have the values of the originals at `q`. -/
structure Images.Fit (m : Images) (p q : Point M) (Q : Env → Prop) : Prop where
  var {ρ : Env} (k : Nat) : Q ρ → (m.var k).eval p ρ = q.var k
  leaf {ρ : Env} (l : Leaf) : Q ρ → m.mayStand l → (m.leaf l).eval p ρ = l.eval q ρ
  size (i : Index) : p.size (m.bound i).size = q.size i.size
  bind {ρ : Env} (i : Index) (k : Nat) : Q ρ → m.mayBind i → Q (update ρ i k)

theorem E.eval_map {m : Images} {Q} (fit : m.Fit p q Q) {e : E} (ok : e.safe m r) (good : Q ρ)
    (h : ∀ i ∈ e.free, ρ (r i) = ρ' i) : (e.map m r).eval p ρ = e.eval q ρ' := by
  induction e generalizing r ρ ρ' with
  | var k => exact fit.var k good
  | num => rfl
  | neg a ha | pow a _ ha | over a _ ha => simp only [map, eval, ha ok good h]
  | add a b ha hb | sub a b ha hb | mul a b ha hb | div a b ha hb | fn _ a b ha hb =>
    have ok := Bool.and_eq_true_iff.mp ok; have h := List.forall_mem_append.mp h
    simp only [map, eval, ha ok.1 good h.1, hb ok.2 good h.2]
  | leaf l => exact (fit.leaf _ good ok).trans (Leaf.eval_rename h)
  | sum i a ha =>
    simp only [safe, Bool.and_eq_true, List.all_eq_true, decide_eq_true_eq] at ok
    simp only [map, eval, fit.size]
    refine congrArg _ (funext fun k => ha ok.2 (fit.bind _ k good ok.1.1) fun j free => ?_)
    by_cases same : j = i
    · simp [update, same]
    · have free : j ∈ (sum i a).free := List.mem_filter.mpr ⟨free, by simpa⟩
      simp [update, same, ok.1.2 j free, h j free]

theorem E.eval_rename {e : E} (ok : e.safe {} r) (h : ∀ i ∈ e.free, ρ (r i) = ρ' i) :
    (e.map {} r).eval p ρ = e.eval p ρ' :=
  eval_map (Q := fun _ => True) (by constructor <;> intros <;> trivial) ok trivial h

theorem E.eval_free {e : E} (h : ∀ i ∈ e.free, ρ i = ρ' i) : e.eval p ρ = e.eval p ρ' := by
  have same (i) : update id i i = id := funext fun j => by unfold update; split <;> simp [*]
  have leaf (l : Leaf) : l.rename id = l := by cases l <;> simp [Leaf.rename]
  have plain (e : E) : e.safe {} id ∧ e.map {} id = e := by
    induction e <;> simp_all [safe, map, free]
  rw [← eval_rename (plain e).1 h, (plain e).2]

theorem F.at_map {t : E → E} (h : ∀ e ∈ f.terms, (t e).eval p ρ = e.eval q ρ') :
    (f.map t).At p ρ ↔ f.At q ρ' := by
  induction f <;> simp_all [map, At, terms]

theorem F.at_free (h : ∀ i ∈ f.free, ρ i = ρ' i) : f.At p ρ ↔ f.At p ρ' := by
  have same (f : F) : f.map id = f := by induction f <;> simp [map, *]
  rw [← F.at_map (t := id) fun e he => E.eval_free (List.forall_mem_flatMap.mp h e he), same]

theorem byCases (f g : F) (yes : Holds p f → Holds p h) (no : Holds p g → Holds p h)
    (ok : (f.normal false == g && f.free.all (·.size = 0)) = true := by decide +kernel) :
    Holds p h := by
  simp only [Bool.and_eq_true, List.all_eq_true, decide_eq_true_eq, beq_iff_eq] at ok
  intro ρ v
  have closed ρ' (w : p.Valid ρ') : f.At p ρ' ↔ f.At p ρ := F.at_free fun i free => by
    have := v i; have := w i; simp_all only [Point.InRange, ite_true]
  by_cases holds : f.At p ρ
  · exact yes (fun ρ' w => (closed ρ' w).mpr holds) ρ v
  · exact no (fun ρ' w => by simp [← ok.1, F.at_normal, closed ρ' w, holds]) ρ v

def updates {α : Type} (f : Index → α) : List Index → List α → Index → α
  | i :: is, x :: xs => update (updates f is xs) i x
  | _, _ => f

/-- Whether `j` may stand for `i`: it is 1, or of the same size. -/
def Index.fits (i j : Index) : Bool := i.size ≠ 0 && (j.size = i.size || j = ⟨0, 1⟩)

theorem Point.Valid.fits {i j : Index} (v : p.Valid ρ) (h : i.fits j) : p.InRange i (ρ j) := by
  have := v j; have := (p.size i.size).2
  simp only [Index.fits, Bool.and_eq_true, Bool.or_eq_true, decide_eq_true_eq] at h
  rcases h with ⟨_, _ | _⟩ <;> simp_all [InRange]

/-- A fact for all indices, with `js` in place of `is`. -/
theorem «instance» (is js : List Index) (x : Holds p f)
    (ok : ((is.zip js).all (fun (i, j) => i.fits j) && f.terms.all (·.safe {} (updates id is js)))
      = true := by decide +kernel) : Holds p (f.map (·.map {} (updates id is js))) := by
  simp only [Bool.and_eq_true, List.all_eq_true] at ok
  refine fun ρ v => (F.at_map fun e he => E.eval_rename (ok.2 e he) fun _ _ => rfl).mpr (x _ ?_)
  have fit := ok.1; clear ok; intro k
  fun_induction updates id is js with
  | case1 i is j js ih =>
    have ⟨first, rest⟩ := List.forall_mem_cons.mp fit
    simp only [update]; split
    · subst k; exact v.fits first
    · exact ih rest
  | case2 => exact v k

/-- Terms for variables, for whole arrays at the given indices, and sizes for sizes. The
`parameters` are the other indices in those terms. -/
structure Substitution where
  vars : List (Nat × E)
  arrays : List (Nat × List Index × E)
  sizes : List (Nat × Nat)
  parameters : List Index

namespace Substitution
variable (σ : Substitution)

def size (s : Nat) : Nat := if s = 0 then 0 else ((σ.sizes.lookup s).getD s).pred.succ
def index (i : Index) : Index := ⟨σ.size i.size, i.name⟩
def var (k : Nat) : E := (σ.vars.lookup k).getD (.var k)

def images : Images where
  var := σ.var
  bound := σ.index
  mayBind i := i ∉ σ.parameters
  leaf
    | .size s => .leaf (.size (σ.size s))
    | .entry a js =>
      (σ.arrays.lookup a).elim (.leaf (.entry a js)) fun (is, e) => e.map {} (updates id is js)
    | l => .leaf l
  mayStand
    | .entry a js => (σ.arrays.lookup a).all fun (is, e) => e.safe {} (updates id is js)
        && e.free.all fun i => i ∈ is.take js.length || i ∈ σ.parameters
    | _ => true

/-- The point at which each key has the value of its image. -/
def point (p : Point M) (ρ : Env) : Point M where
  var k := (σ.var k).eval p ρ
  entry a ks := (σ.arrays.lookup a).elim (p.entry a ks) fun (is, e) => e.eval p (updates ρ is ks)
  size s := p.size (σ.size s)

def apply (f : F) : F := f.map (·.map σ.images σ.index)

def safe (f : F) : Bool :=
  σ.vars.all (·.2.free.all (· ∈ σ.parameters)) && f.terms.all (·.safe σ.images σ.index)

/-- Whether the free indices stay apart from each other and from the parameters. -/
def apart (f : F) : Bool := f.free.all fun i =>
  (i.size = 0 || σ.index i ∉ σ.parameters) && f.free.all fun j => σ.index j ≠ σ.index i || j = i

variable {σ} {ρ₀ : Env}

theorem at_apply (ok : σ.safe f) (fixed : ∀ i ∈ σ.parameters, ρ i = ρ₀ i)
    (h : ∀ i ∈ f.free, ρ (σ.index i) = ρ' i) : (σ.apply f).At p ρ ↔ f.At (σ.point p ρ₀) ρ' := by
  simp only [safe, Bool.and_eq_true, List.all_eq_true, decide_eq_true_eq] at ok
  refine F.at_map fun e he => E.eval_map (Q := fun ρ => ∀ i ∈ σ.parameters, ρ i = ρ₀ i)
    ⟨?_, ?_, fun _ => rfl, ?_⟩ (ok.2 e he) fixed (List.forall_mem_flatMap.mp h e he)
  · refine fun k fixed => E.eval_free fun i free => fixed i ?_
    change i ∈ ((σ.vars.lookup k).getD _).free at free
    cases found : σ.vars.lookup k <;> rw [found] at free
    · contradiction
    · have ⟨_, _, all, _⟩ := List.lookup_eq_some_iff.mp found
      exact ok.1 (k, _) (by simp [all]) i free
  · intro ρ l fixed may
    cases l <;> try rfl
    rename_i a js
    simp only [images, Leaf.eval, point] at may ⊢
    cases found : σ.arrays.lookup a with
    | none => rfl
    | some x =>
      obtain ⟨is, e⟩ := x
      simp only [found, Option.all_some, Bool.and_eq_true, List.all_eq_true] at may
      refine E.eval_rename may.1 fun i free => ?_
      have among := may.2 i free; clear may found ok h free
      induction is generalizing js with
      | nil => exact fixed i (by simpa using among)
      | cons k is ih =>
        cases js
        · exact fixed i (by simpa using among)
        · by_cases same : i = k
          · simp [updates, update, same]
          · simpa [updates, update, same] using ih _ (by simpa [same] using among)
  · intro ρ i k fixed may j among
    have : j ≠ i := fun same => (_root_.of_decide_eq_true may) (same ▸ among)
    simp [update, this, fixed j among]

theorem inRange {i k} : (σ.point p ρ₀).InRange i k ↔ p.InRange (σ.index i) k := by
  by_cases h : i.size = 0 <;> simp [Point.InRange, index, point, size, h]

/-- `q` is where the lemma is used. -/
def Gives (σ : Substitution) (p q : Point M) := ∃ ρ₀, p.Valid ρ₀ ∧ q = σ.point p ρ₀
end Substitution

theorem substitute (σ : Substitution) (f : F) (use : ∀ q, σ.Gives p q → Holds q f)
    (ok : σ.safe f = true := by decide +kernel) : Holds p (σ.apply f) := fun ρ v =>
  (Substitution.at_apply ok (fun _ _ => rfl) fun _ _ => rfl).mpr
    (use _ ⟨ρ, v, rfl⟩ _ fun _ => Substitution.inRange.mpr (v _))

/-- A hypothesis of the lemma, from a proof of what it becomes. -/
theorem enter {σ : Substitution} (where' : σ.Gives p q) (f : F) (x : Holds p g)
    (ok : (σ.safe f && σ.apart f && g.gives [] (σ.apply f)) = true := by decide +kernel) :
    Holds q f := by
  obtain ⟨ρ₀, v₀, rfl⟩ := where'
  simp only [Substitution.apart, Bool.and_eq_true, Bool.or_eq_true, List.all_eq_true,
    decide_eq_true_eq] at ok
  have ⟨⟨safe, apart⟩, gives⟩ := ok
  intro ρ' v
  let ρ j := (f.free.find? (σ.index · = j)).elim (ρ₀ j) ρ'
  have either j : (ρ j = ρ₀ j ∧ ∀ i ∈ f.free, σ.index i ≠ j) ∨
      ∃ i ∈ f.free, σ.index i = j ∧ ρ j = ρ' i := by
    cases found : f.free.find? (σ.index · = j) with
    | none => exact .inl ⟨by simp only [ρ, found]; rfl, by simpa using found⟩
    | some i => exact .inr ⟨i, List.mem_of_find?_eq_some found,
        by simpa using List.find?_some found, by simp only [ρ, found]; rfl⟩
  have valid : p.Valid ρ := fun j => by
    rcases either j with ⟨h, _⟩ | ⟨i, _, rfl, h⟩ <;> rw [h]
    · exact v₀ j
    · exact Substitution.inRange.mp (v i)
  refine (Substitution.at_apply safe (fun j among => ?_) fun i free => ?_).mp
    (F.of_gives (List.forall_mem_nil _) (x ρ valid) gives)
  · rcases either j with ⟨h, _⟩ | ⟨i, free, rfl, _⟩
    · exact h
    · have integer : (σ.index i).size = 0 := if_pos ((apart i free).1.resolve_right (· among))
      exact ((if_pos integer).mp (valid _)).trans ((if_pos integer).mp (v₀ _)).symm
  · rcases either (σ.index i) with ⟨_, h⟩ | ⟨j, among, same, h⟩
    · exact absurd rfl (h i free)
    · rw [h, ((apart i free).2 j among).resolve_left (· same)]
